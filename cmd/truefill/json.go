package main

import (
	"encoding/json"
	"maps"

	"google.golang.org/protobuf/proto"

	"github.com/truefill/truefill/pkg/pbjson"
)

// document is a JSON object.
type document = map[string]any

// message is a message of the schema within a document.
type message struct{ proto.Message }

// MarshalJSON writes the message's fields.
func (m message) MarshalJSON() ([]byte, error) { return extended{m.Message, nil}.MarshalJSON() }

// extended is a message with more fields beside its own.
type extended struct {
	proto.Message
	more document
}

// MarshalJSON writes the message's fields as every interface does, with the others among them.
func (e extended) MarshalJSON() ([]byte, error) {
	data, err := pbjson.Marshal(e.Message)
	if err != nil || len(e.more) == 0 {
		return data, err
	}
	// Amounts and 64-bit counts are strings by now, so no number loses a digit.
	var fields document
	if err := json.Unmarshal(data, &fields); err != nil {
		return nil, err
	}
	maps.Copy(fields, e.more)
	return json.Marshal(fields)
}

// printJSON prints all of the document or none of it.
func (a *app) printJSON(value any) error {
	encoder := json.NewEncoder(a.out)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	a.printed = err == nil
	return err
}
