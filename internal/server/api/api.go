// Package api is the JSON API.
package api

//go:generate go run ./openapi openapi.json

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strconv"
	"strings"

	"retryproof/internal/server/gate"
	"retryproof/internal/server/service"
	"retryproof/internal/server/store"
	"retryproof/internal/workflow"
)

// Prefix begins every path of the API.
const Prefix = "/api/v1"

// Route is one operation. The OpenAPI document is generated from these.
type Route struct {
	Name, Method, Path, Summary string
	// Public routes need no session.
	Public bool
	// Subject is the kind of resource that {id} names.
	Subject service.Kind
	// Headers are required. Keyed routes take an Idempotency-Key.
	Headers []string
	Keyed   bool
	// Status is that of a success. Produces is its media type, unless that is JSON.
	Status            int
	Produces          string
	Request, Response reflect.Type

	serve func(*call) error
}

// call is one request that has been admitted.
type call struct {
	*gate.Visitor
	gate *gate.Gate
	w    http.ResponseWriter
	r    *http.Request
	id   string
}

func (c *call) key() string { return c.r.Header.Get("Idempotency-Key") }

// none stands for a body without fields, and written for a response that the operation has sent itself.
type (
	none    struct{}
	written struct{}
)

// operation completes a Route with a function from its JSON body to its JSON response.
func operation[In, Out any](route Route, do func(*call, In) (Out, error)) Route {
	route.Request, route.Response = reflect.TypeFor[In](), reflect.TypeFor[Out]()
	route.serve = func(c *call) error {
		var in In
		if route.Method != http.MethodGet {
			if err := decode(c, &in); err != nil {
				return err
			}
		}
		out, err := do(c, in)
		if unfinished, ok := errors.AsType[pending](err); ok {
			return writeJSON(c.w, http.StatusAccepted, unfinished.job)
		}
		if _, sent := any(out).(written); err != nil || sent {
			return err
		}
		return writeJSON(c.w, route.Status, out)
	}
	return route
}

// decode takes an empty body for an empty object, and ignores unknown fields. Its errors quote nothing of the body.
func decode(c *call, into any) error {
	data, err := io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, int64(c.gate.Service.Settings.UploadBytes)))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return err
	} else if err != nil {
		return service.Malformed("The body did not arrive whole. Send it again.", nil)
	}
	if raw, ok := into.(*Export); ok {
		*raw = data
		return nil
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return nil
	}
	body, err := workflow.ParseJSON(data)
	if err != nil {
		return err
	}
	if !body.IsObject() {
		return service.Malformed("The body must be a JSON object.", service.Details{"jsonPath": "$"})
	}
	if err := json.Unmarshal(body.AppendJSON(nil), into); err != nil {
		path := "$"
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			for name := range strings.SplitSeq(wrong.Field, ".") {
				// The decoder also names embedded structs, which begin with a capital and which JSON does not show.
				if name >= "a" {
					path += "." + name
				}
			}
		}
		return service.Malformed("A field has the wrong type: "+path+".", service.Details{"jsonPath": path})
	}
	return nil
}

// admit checks the session, the CSRF token, the subject's owner and the headers, in that order.
func (route Route) admit(c *call) (err error) {
	if route.Public {
		return nil
	}
	if c.Visitor, err = c.gate.Visitor(c.r); err != nil {
		return err
	}
	if route.Subject != "" {
		if err := c.Owns(c.r.Context(), route.Subject, c.id); err != nil {
			return err
		}
	}
	for _, name := range route.Headers {
		if c.r.Header.Get(name) == "" {
			return service.Malformed("The header "+name+" is required.", service.Details{"header": name})
		}
	}
	return nil
}

// Mount adds the API to a mux.
func Mount(mux *http.ServeMux, g *gate.Gate) {
	methods := map[string][]string{}
	for _, route := range Routes() {
		methods[route.Path] = append(methods[route.Path], route.Method)
		mux.HandleFunc(route.Method+" "+Prefix+route.Path, func(w http.ResponseWriter, r *http.Request) {
			c := &call{gate: g, w: w, r: r, id: r.PathValue("id")}
			err := route.admit(c)
			if err == nil {
				err = route.serve(c)
			}
			if err != nil {
				WriteError(w, r, err)
			}
		})
	}
	for path, allowed := range methods {
		mux.HandleFunc(Prefix+path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			WriteError(w, r, service.Refusal(http.StatusMethodNotAllowed, "METHOD_NOT_ALLOWED", "This path takes only "+strings.Join(allowed, " and ")+".", nil))
		})
	}
	mux.HandleFunc("/api/", func(w http.ResponseWriter, r *http.Request) { WriteError(w, r, store.ErrNotFound) })
}

// Envelope is the body of every error.
type Envelope struct {
	Error Problem `json:"error"`
}

// Problem is an error as a client sees it.
type Problem struct {
	Code      string          `json:"code"`
	Message   string          `json:"message"`
	Details   service.Details `json:"details"`
	RequestID string          `json:"requestId"`
}

// WriteError answers with the status and envelope that fit an error.
func WriteError(w http.ResponseWriter, r *http.Request, err error) {
	e := gate.Report(w, r, err)
	_ = writeJSON(w, e.Status, Envelope{Problem{e.Code, e.Message, e.Details, service.RequestID(r.Context())}})
}

func writeJSON(w http.ResponseWriter, status int, body any) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	writeBytes(w, status, "application/json", append(data, '\n'))
	return nil
}

func writeBytes(w http.ResponseWriter, status int, mediaType string, data []byte) {
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	w.WriteHeader(status)
	// A client that has gone cannot be told.
	_, _ = w.Write(data)
}
