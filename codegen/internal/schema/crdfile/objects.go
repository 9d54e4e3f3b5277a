package crdfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"
)

// EachObject calls visit with the JSON of each object that the arguments hold,
// the items of lists among them. JSON streams through, one item at a time, so it
// may have any size. YAML is held to the limits on one file.
func EachObject(args []string, stdin io.Reader, visit func(object []byte)) error {
	for _, arg := range args {
		sources, err := sourcesAt(arg, stdin)
		if err != nil {
			return err
		}
		found := false
		for _, s := range sources {
			err := s.eachObject(func(object []byte) {
				if found = found || object == nil || bytes.Contains(object, []byte(`"kind"`)); object != nil {
					visit(object)
				}
			})
			if err != nil {
				return err
			}
		}
		// A kubectl that fails leaves an empty pipe, which must not pass for a cluster without objects.
		if !found {
			return &Error{File: arg, Message: "there is no object here, nor an empty list; did the command that wrote it fail?"}
		}
	}
	return nil
}

func (s source) eachObject(visit func([]byte)) error {
	f, err := s.open()
	if err != nil {
		return err
	}
	defer f.Close()
	// The start of the text is kept until it proves to be JSON, since YAML may start with a brace too.
	text := &textReader{Reader: transform.NewReader(f, asUTF8()), keep: &bytes.Buffer{}}
	err = streamJSON(text, func(object []byte) {
		text.keep = nil
		visit(object)
	})
	switch {
	case err == nil:
		return nil
	case text.keep == nil || errors.Is(err, errLargeObject) || errors.Is(err, encoding.ErrInvalidUTF8):
		return &Error{File: s.name, Line: text.lines + 1, Message: err.Error()}
	}
	whole, err := io.ReadAll(io.LimitReader(io.MultiReader(text.keep, text.Reader), MaxSize+1))
	if err != nil {
		return &Error{File: s.name, Line: 1 + bytes.Count(whole, []byte("\n")), Message: notUTF8}
	}
	docs, fault := documents(whole)
	if fault != nil {
		if fault.File = s.name; len(whole) > MaxSize {
			fault.Message += "; kubectl's -o json has no limit"
		}
		return fault
	}
	for _, doc := range docs {
		_ = streamJSON(&textReader{Reader: bytes.NewReader(doc.json)}, visit) // a document that is no object holds none
	}
	return nil
}

// textReader counts lines, and holds each object to the size limit.
type textReader struct {
	io.Reader
	keep    *bytes.Buffer // all that was read, unless it is nil
	pending int           // bytes since the last object
	lines   int
}

var errLargeObject = fmt.Errorf("an object is larger than the limit of %d MiB", MaxSize>>20)

func (r *textReader) Read(p []byte) (int, error) {
	if r.pending > MaxSize {
		return 0, errLargeObject
	}
	n, err := r.Reader.Read(p)
	r.lines, r.pending = r.lines+bytes.Count(p[:n], []byte("\n")), r.pending+n
	if r.keep != nil {
		r.keep.Write(p[:n])
	}
	return n, err
}

// streamJSON visits a sequence of objects, and the items of those that are lists.
// kubectl prints a list's kind after its items, so an item is known by its own kind.
func streamJSON(text *textReader, visit func([]byte)) (err error) {
	dec := json.NewDecoder(text)
	defer func() {
		// What the decoder has not used lies after the fault.
		unused, _ := io.ReadAll(dec.Buffered())
		text.lines -= bytes.Count(bytes.TrimLeft(unused, " \t\r\n,"), []byte("\n"))
	}()
	emit := func(object []byte) {
		text.pending = 0
		visit(object)
	}
	for {
		if first, err := dec.Token(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil || first != json.Delim('{') {
			return cmp.Or(err, errors.New("an object must start here"))
		}
		if err := streamObject(dec, emit); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return errors.New("the JSON is cut off")
		} else if err != nil {
			return err
		}
	}
}

// streamObject reads an object whose opening brace has been read. The end of a list is visited as nil.
func streamObject(dec *json.Decoder, visit func([]byte)) error {
	members := map[string]json.RawMessage{}
	for dec.More() {
		key, err := dec.Token()
		if err != nil {
			return err
		}
		name, _ := key.(string)
		var value json.RawMessage
		if name == "items" {
			value, err = streamItems(dec, visit)
		} else {
			err = dec.Decode(&value)
		}
		if members[name] = value; err != nil {
			return err
		}
	}
	if _, err := dec.Token(); err != nil {
		return err
	}
	if isList := members["items"] != nil && strings.HasSuffix(string(members["kind"]), `List"`); !isList {
		object, _ := json.Marshal(members) // it has been read as JSON
		visit(object)
	} else {
		visit(nil)
	}
	return nil
}

// streamItems visits the items that have a kind, and returns the others.
func streamItems(dec *json.Decoder, visit func([]byte)) (json.RawMessage, error) {
	first, err := dec.Token()
	if _, nested := first.(json.Delim); err != nil || !nested {
		scalar, _ := json.Marshal(first)
		return scalar, err
	} else if first != json.Delim('[') {
		return nil, errors.New("items must be a list")
	}
	others := []json.RawMessage{}
	for dec.More() {
		var item json.RawMessage
		if err := dec.Decode(&item); err != nil {
			return nil, err
		}
		if bytes.Contains(item, []byte(`"kind"`)) && bytes.Contains(item, []byte(`"metadata"`)) {
			visit(item)
		} else {
			others = append(others, item)
		}
	}
	if _, err := dec.Token(); err != nil {
		return nil, err
	}
	return json.Marshal(others)
}
