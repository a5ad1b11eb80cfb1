package pb

import (
	"bytes"

	"google.golang.org/protobuf/encoding/protowire"
)

const (
	recordEventsField  protowire.Number = 5
	recordedAtField    protowire.Number = 3
	placeStartedField  protowire.Number = 12
	cancelStartedField protowire.Number = 16
)

// DecodeRecord is DecodeApart for a record that nobody will change. Its events were decided
// at one moment, so they share the times and attempts that they have in common.
func DecodeRecord(data []byte, into *Record) error {
	var decoder eventDecoder
	return eachField(data, func(number protowire.Number, field []byte) error {
		if number != recordEventsField || len(field) > maxAdopted || protowire.Type(field[0]&7) != protowire.BytesType {
			return DecodeApart(field, into)
		}
		event, err := decoder.decode(valueOf(field))
		into.Events = append(into.Events, event)
		return err
	})
}

// eventDecoder remembers the last time and the last attempt.
type eventDecoder struct {
	time, attempt sharedField
	own           []byte
}

// sharedField is one field's bytes, and an event with nothing else.
type sharedField struct {
	field []byte
	alone *Event
}

func (s *sharedField) read(field []byte) (*Event, error) {
	if bytes.Equal(field, s.field) {
		return s.alone, nil
	}
	s.field, s.alone = field, &Event{}
	return s.alone, s.alone.UnmarshalVT(field)
}

func (d *eventDecoder) decode(data []byte) (*Event, error) {
	event := &Event{}
	d.own = d.own[:0]
	err := eachField(data, func(number protowire.Number, field []byte) (err error) {
		var shared *Event
		switch number {
		case recordedAtField:
			shared, err = d.time.read(field)
			event.RecordedAt = shared.RecordedAt
		case placeStartedField, cancelStartedField:
			shared, err = d.attempt.read(field)
			event.Kind = shared.Kind
		default:
			d.own = append(d.own, field...)
		}
		return err
	})
	if err != nil {
		return event, err
	}
	return event, event.UnmarshalVTUnsafe(bytes.Clone(d.own))
}

// valueOf returns the contents of a whole field of bytes.
func valueOf(field []byte) []byte {
	_, _, tagSize := protowire.ConsumeTag(field)
	value, _ := protowire.ConsumeBytes(field[tagSize:])
	return value
}
