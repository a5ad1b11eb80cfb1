// Package pbjson is the schema's JSON form, the same on every interface.
package pbjson

import (
	"bytes"
	"encoding/json"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/truefill/truefill/pkg/pb"
)

// Is reports whether a request's body is JSON, and not protobuf.
func Is(data []byte) bool {
	// A protobuf message can start with a line feed and a brace, but with nothing else that JSON can.
	return bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) && (data[0] != '\n' || json.Valid(data))
}

// Unmarshal reads a request.
func Unmarshal(data []byte, into proto.Message) *pb.Refusal {
	if err := protojson.Unmarshal(data, into); err != nil {
		return pb.Refuse(pb.CodeMalformed, "the request is not a JSON %s: %v", into.ProtoReflect().Descriptor().Name(), err)
	}
	return nil
}

// Marshal writes every field, also false and zero ones, under its name in the schema.
func Marshal(message proto.Message) ([]byte, error) {
	return protojson.MarshalOptions{UseProtoNames: true, EmitUnpopulated: true}.Marshal(message)
}
