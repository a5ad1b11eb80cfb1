package pbjson

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/truefill/truefill/pkg/pb"
)

// Marshal writes protobuf's JSON on one line: every field, also false and zero ones,
// under its name in the schema and in its order. An unspecified enum is null. A reply that
// holds only a refusal has no other field, as its zeros and empty lists would be made up.
func Marshal(message proto.Message) ([]byte, error) {
	var w writer
	if refusal := loneRefusal(message); refusal != nil {
		w.raw(`{"error":`)
		w.message(refusal.ProtoReflect())
		w.raw("}")
	} else {
		w.message(message.ProtoReflect())
	}
	return w.out, w.err
}

func loneRefusal(message proto.Message) *pb.Refusal {
	reply, ok := message.(interface{ GetError() *pb.Refusal })
	if !ok || reply.GetError() == nil {
		return nil
	}
	for field := range message.ProtoReflect().Range {
		if field.Name() != "error" {
			return nil
		}
	}
	return reply.GetError()
}

type writer struct {
	out []byte
	err error
}

func (w *writer) raw(text string) { w.out = append(w.out, text...) }

// next parts an item from the one before it, if there is one.
func (w *writer) next() {
	if last := w.out[len(w.out)-1]; last != '{' && last != '[' {
		w.raw(",")
	}
}

func (w *writer) name(name string) {
	w.next()
	w.out = append(quote(w.out, name), ':')
}

func (w *writer) message(m protoreflect.Message) {
	if m.Descriptor().ParentFile().Package() == "google.protobuf" {
		data, err := protojson.Marshal(m.Interface())
		if w.out = append(w.out, data...); err != nil {
			w.err = err
		}
		return
	}
	w.raw("{")
	for i, fields := 0, m.Descriptor().Fields(); i < fields.Len(); i++ {
		if field := fields.Get(i); field.ContainingOneof() == nil || m.Has(field) {
			w.name(field.TextName())
			w.field(field, m.Get(field))
		}
	}
	w.raw("}")
}

func (w *writer) field(field protoreflect.FieldDescriptor, value protoreflect.Value) {
	switch {
	case field.IsList():
		w.raw("[")
		for i := range value.List().Len() {
			w.next()
			w.value(field, value.List().Get(i))
		}
		w.raw("]")
	case field.IsMap():
		var keys []protoreflect.MapKey
		for key := range value.Map().Range {
			keys = append(keys, key)
		}
		slices.SortFunc(keys, func(a, b protoreflect.MapKey) int { return strings.Compare(a.String(), b.String()) })
		w.raw("{")
		for _, key := range keys {
			w.name(key.String())
			w.value(field.MapValue(), value.Map().Get(key))
		}
		w.raw("}")
	default:
		w.value(field, value)
	}
}

func (w *writer) value(field protoreflect.FieldDescriptor, value protoreflect.Value) {
	switch v := value.Interface().(type) {
	case string:
		w.out = quote(w.out, v)
	case protoreflect.Message:
		if v.IsValid() {
			w.message(v)
		} else {
			w.raw("null")
		}
	case protoreflect.EnumNumber:
		switch known := field.Enum().Values().ByNumber(v); {
		case v == 0:
			w.raw("null")
		case known != nil:
			w.out = quote(w.out, string(known.Name()))
		default:
			w.out = fmt.Append(w.out, int32(v))
		}
	case []byte:
		w.out = quote(w.out, base64.StdEncoding.EncodeToString(v))
	case int64, uint64: // Many readers would round them as numbers.
		w.out = quote(w.out, fmt.Sprint(v))
	default:
		w.out = fmt.Append(w.out, v)
	}
}

func quote(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text) // Bytes that are no UTF-8 become U+FFFD.
	return out
}
