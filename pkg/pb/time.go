// Package pb holds the types generated from proto/, and a few helpers on them.
package pb

import (
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
)

// At converts t for a message. The zero time becomes an absent field.
func At(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t)
}

// Time converts a message's timestamp. An absent field becomes the zero time.
func Time(ts *timestamppb.Timestamp) time.Time {
	if ts == nil {
		return time.Time{}
	}
	return ts.AsTime()
}
