package gflags

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/nilsafe/nilsafe/apis/settings"
)

const (
	requestTimeout = 5 * time.Second
	maxResponse    = 4 << 20
	maxQuery       = 2000 // bytes of names; past it, all flags are asked for
)

// NewReplica returns the NebulaGraph daemon whose web service is at baseURL, such
// as http://graphd-0.graphd-headless:19669. Its name is that URL.
//
// The client may be nil. A request ends after the client's timeout or, if it has
// none, after 5 seconds. Redirects are not followed, and a response may have 4 MiB.
func NewReplica(baseURL string, client *http.Client) settings.Replica {
	r := &replica{name: baseURL}
	if client != nil {
		r.client = *client
	}
	if r.client.Timeout == 0 {
		r.client.Timeout = requestTimeout
	}
	r.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	if u, err := url.Parse(baseURL); err == nil && u.Host != "" {
		r.name, r.flags = u.Redacted(), u.JoinPath("flags")
	}
	return r
}

type replica struct {
	name   string
	flags  *url.URL // nil if the base URL is none
	client http.Client
}

func (r *replica) Name() string { return r.name }

func (r *replica) Read(ctx context.Context, keys []string) (map[string]settings.Value, error) {
	var names []string
	for _, key := range keys {
		if checkName(key) == nil {
			names = append(names, canonical(key))
		}
	}
	// Only the verbose answer tells a double that is whole from an integer.
	query := url.Values{"format": {"json"}, "verbose": {"true"}}
	if list := strings.Join(names, ","); list != "" && len(list) <= maxQuery {
		query.Set("flags", list)
	}
	var answer struct {
		Flags []struct {
			Name  string          `json:"name"`
			Type  string          `json:"type"`
			Value json.RawMessage `json:"value"`
		} `json:"flags"`
	}
	if err := r.do(ctx, http.MethodGet, query, nil, &answer); err != nil {
		return nil, err
	}
	if answer.Flags == nil {
		return nil, errors.New("the response has no list of flags")
	}

	all := map[string]settings.Value{}
	for _, f := range answer.Flags {
		switch text := string(f.Value); {
		case text == "", text == "null": // unknown to the daemon
		case text == "true", text == "false":
			all[f.Name] = settings.Value{Text: text, Type: settings.Bool}
		case json.Unmarshal(f.Value, &text) == nil:
			all[f.Name] = settings.Value{Text: text, Type: settings.String}
		case f.Type == "double", strings.ContainsAny(text, ".eE"):
			all[f.Name] = settings.Value{Text: text, Type: settings.Number}
		default:
			all[f.Name] = settings.Value{Text: text, Type: settings.Integer}
		}
	}
	values := map[string]settings.Value{}
	for _, key := range keys {
		if value, ok := all[canonical(key)]; ok {
			values[key] = value
		}
	}
	return values, nil
}

func (r *replica) Write(ctx context.Context, values map[string]string) error {
	var keys, rejected []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if checkName(key) == nil {
			keys = append(keys, key)
		} else {
			rejected = append(rejected, key)
		}
	}
	refused, err := r.put(ctx, keys, values)
	if rejected = append(rejected, refused...); err == nil && len(rejected) > 0 {
		return &settings.RejectedError{Keys: rejected}
	}
	return err
}

// put sets the keys and returns those that the daemon refused.
func (r *replica) put(ctx context.Context, keys []string, values map[string]string) ([]string, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	flags := map[string]string{}
	for _, key := range keys {
		flags[canonical(key)] = values[key]
	}
	body, _ := json.Marshal(flags) // strings always encode
	var answer struct {
		FailedOptions []string `json:"failedOptions"`
	}
	err := r.do(ctx, http.MethodPut, nil, body, &answer)
	if status := statusError(0); errors.As(err, &status) && status == http.StatusBadRequest {
		// The daemon stops at a flag that it forbids, without naming it.
		if len(keys) == 1 {
			return keys, nil
		}
		first, err := r.put(ctx, keys[:len(keys)/2], values)
		if err != nil {
			return nil, err
		}
		second, err := r.put(ctx, keys[len(keys)/2:], values)
		return slices.Concat(first, second), err
	}
	slices.Sort(answer.FailedOptions)
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		_, failed := slices.BinarySearch(answer.FailedOptions, canonical(key))
		return !failed
	}), err
}

type statusError int

func (e statusError) Error() string {
	return fmt.Sprintf("HTTP status %d %s", int(e), http.StatusText(int(e)))
}

func (r *replica) do(ctx context.Context, method string, query url.Values, body []byte, answer any) error {
	if r.flags == nil {
		return errors.New("the base URL must look like http://host:port")
	}
	u := *r.flags
	u.RawQuery = strings.ReplaceAll(query.Encode(), "%2C", ",")
	req, err := http.NewRequestWithContext(ctx, method, u.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	resp, err := r.client.Do(req)
	if failure := (*url.Error)(nil); errors.As(err, &failure) {
		return failure.Err // a report names the replica already
	} else if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return statusError(resp.StatusCode)
	}
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxResponse+1))
	switch {
	case err != nil:
		return err
	case len(data) > maxResponse:
		return fmt.Errorf("the response is over the limit of %d MiB", maxResponse>>20)
	}
	if err := json.Unmarshal(data, answer); err != nil {
		return fmt.Errorf("the response is not the JSON of a flags endpoint: %w", err)
	}
	return nil
}
