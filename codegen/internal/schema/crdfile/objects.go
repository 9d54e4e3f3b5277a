package crdfile

import (
	"bytes"
	"io"
)

// EachObject calls visit with the JSON of each object that the arguments hold,
// the items of lists among them. They stream through, so a file may have any size.
func EachObject(args []string, stdin io.Reader, visit func(object []byte)) error {
	for _, arg := range args {
		sources, err := sourcesAt(arg, stdin)
		if err != nil {
			return err
		}
		found := false
		for _, s := range sources {
			r := reader{visit: func(doc document) *Error {
				if bytes.HasPrefix(doc.json, []byte("{")) {
					found = found || bytes.Contains(doc.json, []byte(`"kind"`))
					visit(doc.json)
				}
				return nil
			}}
			f, err := s.open()
			if err != nil {
				return err
			}
			err = r.read(s.name, f)
			if f.Close(); err != nil {
				return err
			}
			found = found || r.sawList
		}
		// A kubectl that fails leaves an empty pipe, which must not pass for a cluster without objects.
		if !found {
			return &Error{
				File: arg, Message: "there is no object here, nor an empty list; did the command that wrote it fail?",
			}
		}
	}
	return nil
}
