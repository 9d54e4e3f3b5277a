// Package fakenebula imitates the /flags endpoint of a NebulaGraph daemon, for
// tests. It is written from a reading of the daemon's source, and shares no code
// with the client that it tests.
package fakenebula

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A Daemon is an http.Handler that holds typed flags in memory.
type Daemon struct {
	mu     sync.Mutex
	flags  map[string]any // bool, int64, float64 or string
	stuck  map[string]bool
	writes int
}

// Start returns a daemon that has read a flag file.
func Start(file string) *Daemon {
	d := &Daemon{stuck: map[string]bool{}}
	d.Restart(file)
	return d
}

// Restart forgets the flags that were set over HTTP and reads a flag file.
func (d *Daemon) Restart(file string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.flags = map[string]any{
		"accept_partial_success": false, "enable_authorize": false, "wal_ttl": int64(14400), "v": int64(0),
		"minloglevel": int64(0), "num_io_threads": int64(16), "memory_tracker_limit_ratio": 0.8, "log_dir": "logs",
	}
	for line := range strings.Lines(file) {
		if flag, ok := strings.CutPrefix(strings.TrimRight(line, "\r\n"), "--"); ok {
			name, value, _ := strings.Cut(flag, "=")
			d.set(name, value)
		}
	}
}

// Stick makes the daemon accept changes of a flag without making them.
func (d *Daemon) Stick(name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stuck[name] = true
}

// Flag returns the value of a flag as JSON.
func (d *Daemon) Flag(name string) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	text, _ := json.Marshal(d.flags[name])
	return string(text)
}

// Writes returns the number of PUT requests so far.
func (d *Daemon) Writes() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.writes
}

func (d *Daemon) set(name, text string) bool {
	var value any
	var err error
	switch d.flags[name].(type) {
	case bool:
		i := slices.Index(strings.Fields("1 t true y yes 0 f false n no"), strings.ToLower(text))
		if i < 0 {
			return false
		}
		value = i < 5
	case int64:
		base := 10
		if strings.HasPrefix(text, "0x") {
			base = 0
		}
		value, err = strconv.ParseInt(text, base, 64)
	case float64:
		value, err = strconv.ParseFloat(text, 64)
	case string:
		value = text
	default:
		return false
	}
	if err == nil && !d.stuck[name] {
		d.flags[name] = value
	}
	return err == nil
}

// ServeHTTP answers GET in the JSON format only, and PUT with strings as values.
func (d *Daemon) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	status, answer := http.StatusNotFound, map[string]any(nil)
	switch {
	case strings.TrimSuffix(r.URL.Path, "/") != "/flags":
	case r.Method == http.MethodGet && r.FormValue("format") == "json":
		status, answer = http.StatusOK, d.get(r.FormValue("flags"), r.FormValue("verbose") == "true")
	case r.Method == http.MethodPut:
		status, answer = d.put(r)
	}
	w.WriteHeader(status)
	if answer != nil {
		data, _ := json.MarshalIndent(answer, "", "  ")
		_, _ = w.Write(data)
	}
}

func (d *Daemon) get(list string, verbose bool) map[string]any {
	names := strings.Split(list, ",")
	if list == "" {
		names = slices.Sorted(maps.Keys(d.flags))
	}
	var flags []map[string]any
	for _, name := range names {
		flag := map[string]any{"name": name, "value": d.flags[name]}
		if verbose && d.flags[name] != nil {
			flag["type"] = strings.Replace(fmt.Sprintf("%T", d.flags[name]), "float64", "double", 1)
		}
		flags = append(flags, flag)
	}
	return map[string]any{"flags": flags}
}

func (d *Daemon) put(r *http.Request) (int, map[string]any) {
	d.writes++
	var values map[string]string
	if json.NewDecoder(r.Body).Decode(&values) != nil || len(values) == 0 {
		return http.StatusBadRequest, map[string]any{"errorMessage": "Bad request"}
	}
	var failed []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if name == "enable_authorize" {
			return http.StatusBadRequest, nil
		}
		if !d.set(name, values[name]) {
			failed = append(failed, name)
		}
	}
	if len(failed) > 0 {
		return http.StatusOK, map[string]any{"failedOptions": failed}
	}
	return http.StatusOK, map[string]any{"errCode": 0}
}
