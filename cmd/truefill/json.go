package main

import (
	"encoding/json"
	"maps"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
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

// MarshalJSON writes every field, also false and zero ones, under its name in the schema.
func (e extended) MarshalJSON() ([]byte, error) {
	data, err := protojson.MarshalOptions{UseProtoNames: true, EmitUnpopulated: true}.Marshal(e.Message)
	if err != nil {
		return nil, err
	}
	// Amounts and 64-bit counts are strings by now, so no number loses a digit.
	var fields document
	if err := json.Unmarshal(data, &fields); err != nil {
		return nil, err
	}
	nullUnspecified(fields, e.ProtoReflect())
	maps.Copy(fields, e.more)
	return json.Marshal(fields)
}

// nullUnspecified goes by the schema, so that a user's text is never taken for an enum.
func nullUnspecified(fields document, m protoreflect.Message) {
	schema := m.Descriptor().Fields()
	for i := range schema.Len() {
		field := schema.Get(i)
		switch value := fields[field.TextName()].(type) {
		case string:
			if field.Enum() != nil && m.Get(field).Enum() == 0 {
				fields[field.TextName()] = nil
			}
		case document:
			if !field.IsMap() {
				nullUnspecified(value, m.Get(field).Message())
			}
		case []any:
			for j, item := range value {
				if nested, ok := item.(document); ok {
					nullUnspecified(nested, m.Get(field).List().Get(j).Message())
				}
			}
		}
	}
}

// printJSON prints all of the document or none of it.
func (a *app) printJSON(value any) error {
	encoder := json.NewEncoder(a.out)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	a.printed = err == nil
	return err
}
