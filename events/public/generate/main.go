// Command generate writes a JSON Schema for each noun of the public events
// into a folder. It runs in the folder of package public, whose comments it reads.
package main

import (
	"encoding/json"
	"log"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/replank/replank/events/public"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: generate FOLDER")
	}
	if err := generate(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func generate(folder string) error {
	// Later versions add fields, which today's schemas must let through.
	reflector := &jsonschema.Reflector{Anonymous: true, DoNotReference: true, AllowAdditionalProperties: true}
	if err := reflector.AddGoComments(reflect.TypeFor[public.Event]().PkgPath(), "."); err != nil {
		return err
	}
	schemas := map[string]*jsonschema.Schema{}
	for _, t := range slices.Sorted(maps.Keys(public.Types)) {
		noun, _, _ := strings.Cut(t.Short(), ".")
		if schemas[noun] == nil {
			schemas[noun] = schemaOf(reflector, noun, public.Types[t])
		}
		types := schemas[noun].Properties.Value("type")
		types.Enum = append(types.Enum, t)
	}
	for noun, schema := range schemas {
		text, err := json.MarshalIndent(schema, "", "  ")
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(folder, noun+".json"), append(text, '\n'), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func schemaOf(reflector *jsonschema.Reflector, noun string, blank public.Data) *jsonschema.Schema {
	event, data := reflector.Reflect(&public.Context{}), reflector.Reflect(blank)
	event.Title, event.Description, data.Version = "Replank's "+noun+" events", "A CloudEvent in structured JSON.", ""
	event.Properties.Set("data", data)
	event.Required = append(event.Required, "data")
	return event
}
