// Command openapi writes the API's OpenAPI document to the file that it is
// given. It is a command of its own so that the server does not link huma.
package main

import (
	"encoding/json"
	"log"
	"net/http"
	"os"
	"path"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"retryproof/internal/server/api"
	"retryproof/internal/server/gate"
	"retryproof/internal/server/service"
	"retryproof/internal/value"
	"retryproof/internal/version"
)

const mediaJSON = "application/json"

func main() {
	data, err := json.MarshalIndent(document(), "", " ")
	if err == nil {
		err = os.WriteFile(os.Args[1], append(data, '\n'), 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// schemaName puts the package before the names of types that are not the API's own, as several share one.
func schemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	name, owner := huma.DefaultSchemaNamer(t, hint), path.Base(t.PkgPath())
	if t.Name() == "" || strings.Contains(t.PkgPath(), "/server/") || strings.EqualFold(owner, name) {
		return name
	}
	return strings.ToUpper(owner[:1]) + owner[1:] + name
}

func document() *huma.OpenAPI {
	schemas := huma.NewMapRegistry("#/components/schemas/", schemaName)
	schemas.RegisterTypeAlias(reflect.TypeFor[value.Value](), reflect.TypeFor[any]())
	schemas.RegisterTypeAlias(reflect.TypeFor[api.Export](), reflect.TypeFor[any]())
	document := &huma.OpenAPI{
		OpenAPI: "3.1.0",
		Info:    &huma.Info{Title: "RetryProof", Version: version.Number, Description: "docs/api.md explains the journey, the errors and the budgets."},
		Servers: []*huma.Server{{URL: api.Prefix}},
		Components: &huma.Components{Schemas: schemas, SecuritySchemes: map[string]*huma.SecurityScheme{
			"session": {Type: "apiKey", In: "cookie", Name: "retryproof_session", Description: "Set by POST /session. In production its name begins with __Host-."},
			"csrf":    {Type: "apiKey", In: "header", Name: gate.CSRFHeader},
		}},
	}
	for _, route := range api.Routes() {
		document.AddOperation(operation(route, schemas))
	}
	for _, schema := range schemas.Map() {
		// Responses may gain fields, and requests' unknown ones are ignored.
		schema.AdditionalProperties = nil
	}
	return document
}

func operation(route api.Route, schemas huma.Registry) *huma.Operation {
	content := func(t reflect.Type) map[string]*huma.MediaType {
		return map[string]*huma.MediaType{mediaJSON: {Schema: schemas.Schema(t, true, route.Name)}}
	}
	success := &huma.Response{Description: http.StatusText(route.Status), Content: map[string]*huma.MediaType{route.Produces: {}}}
	if route.Produces == "" {
		success.Content = content(route.Response)
	}
	op := &huma.Operation{
		OperationID: route.Name, Method: route.Method, Path: route.Path, Summary: route.Summary, Parameters: parameters(route),
		Responses: map[string]*huma.Response{
			strconv.Itoa(route.Status): success,
			"default":                  {Description: "An error", Content: content(reflect.TypeFor[api.Envelope]())},
		},
	}
	if route.Keyed && route.Status != http.StatusAccepted {
		op.Responses["202"] = &huma.Response{Description: "Not finished yet, or the request had Prefer: respond-async", Content: content(reflect.TypeFor[service.Job]())}
	}
	if route.Request.Size() > 0 {
		op.RequestBody = &huma.RequestBody{Content: content(route.Request), Required: route.Request == reflect.TypeFor[api.Export]()}
	}
	if !route.Public {
		op.Security = []map[string][]string{{"session": {}}}
		if route.Method != http.MethodGet {
			op.Security[0]["csrf"] = []string{}
		}
	}
	return op
}

func parameters(route api.Route) (all []*huma.Param) {
	add := func(in, name string, required bool) {
		all = append(all, &huma.Param{In: in, Name: name, Required: required, Schema: &huma.Schema{Type: huma.TypeString}})
	}
	for _, match := range regexp.MustCompile(`\{(\w+)\}`).FindAllStringSubmatch(route.Path, -1) {
		add("path", match[1], true)
	}
	for _, name := range route.Headers {
		add("header", name, true)
	}
	if route.Keyed && len(route.Headers) == 0 {
		add("header", "Idempotency-Key", false)
	}
	return all
}
