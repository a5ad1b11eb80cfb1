package venue

import (
	"strings"

	"github.com/truefill/truefill/pkg/pb"
)

// The most bytes of a venue's text that an adapter passes on.
const (
	MaxName    = 128
	MaxMessage = 512
	MaxRaw     = 2048
)

// Text makes a venue's text valid UTF-8 of at most limit bytes, as protobuf requires.
func Text(text string, limit int) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(text) <= limit {
		return text
	}
	return strings.Clone(strings.ToValidUTF8(text[:limit], ""))
}

// NewUnreadable describes a message or row that could not be understood.
func NewUnreadable(source pb.Source, problem error, raw []byte) *pb.Unreadable {
	return &pb.Unreadable{
		Source:  source,
		Problem: Text(problem.Error(), MaxMessage),
		Raw:     Text(string(raw[:min(len(raw), MaxRaw)]), MaxRaw),
	}
}
