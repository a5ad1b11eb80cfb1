package projector

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/pbjson"
)

// pageBytes leaves half of a message for the health, and for what goes over.
const pageBytes = 512 << 10

// field is a repeated field of FeedPage or FeedSnapshot.
type field struct {
	number protowire.Number
	of     proto.Message
}

var (
	updateField   = &field{3, &pb.Update{}}
	orderField    = &field{1, &pb.Order{}}
	positionField = &field{2, &pb.Holding{}}
)

// page gathers encoded messages, so that a protobuf reader's are never decoded.
type page struct {
	json  bool
	parts []part
	size  int
	// more is set when the page ends before the news does.
	more bool
}

// add reports whether there was room. An empty page always has it.
func (p *page) add(f *field, data []byte) bool {
	size := len(data)
	if p.json {
		message := f.of.ProtoReflect().New().Interface()
		_ = proto.Unmarshal(data, message) // The projector encoded it.
		text, _ := pbjson.Marshal(message)
		size = len(text)
	}
	if p.size > 0 && p.size+size > pageBytes {
		p.more = true
		return false
	}
	p.parts = append(p.parts, part{f, data})
	p.size += size
	return true
}

// into gives the gathered fields to the message that they belong to.
func (p *page) into(message proto.Message) {
	const mostFraming = 8
	fields := make([]byte, 0, p.size+mostFraming*len(p.parts))
	for _, part := range p.parts {
		fields = protowire.AppendBytes(protowire.AppendTag(fields, part.field.number, protowire.BytesType), part.data)
	}
	if p.json {
		_ = proto.Unmarshal(fields, message) // As above.
	} else {
		message.ProtoReflect().SetUnknown(fields)
	}
}
