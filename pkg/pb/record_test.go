package pb

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

func sampleRecord(orders int) *Record {
	record := &Record{FormatVersion: 1, Seq: 7, PreviousHash: []byte("hash"), Inbox: &Position{Seq: 3}, Recalled: []*Order{{OrderId: "old"}}}
	for i := range orders {
		id, at := fmt.Sprint("order-", i), At(time.Unix(int64(1+i/2), 5))
		started := &CallStarted{Attempt: uint32(1 + i/3), SignedAt: at}
		record.Events = append(record.Events,
			&Event{OrderId: id, Version: 1, RecordedAt: at, Kind: &Event_Accepted{Accepted: &Accepted{Intent: &Intent{Key: id}}}},
			&Event{OrderId: id, Version: 2, RecordedAt: at, Kind: &Event_PlaceStarted{PlaceStarted: started}},
			&Event{OrderId: id, Version: 3, Kind: &Event_CancelStarted{CancelStarted: started}})
	}
	record.Events = append(record.Events, &Event{Kind: &Event_Parked{Parked: &Parked{Problem: strings.Repeat("x", orders*30)}}})
	return record
}

func TestDecodingApartKeepsNothingOfItsInput(t *testing.T) {
	record, batch := sampleRecord(100), &PlaceBatchRequest{Strategy: "mm"}
	for i := range 200 {
		batch.Intents = append(batch.Intents, &Intent{Key: strings.Repeat("k", i*i/10), Tags: map[string]string{"n": fmt.Sprint(i)}})
	}
	for _, want := range []Decodable{record, &Envelope{RequestId: "r", Body: &Envelope_PlaceBatch{PlaceBatch: batch}}, &Parked{Payload: make([]byte, 3000)}} {
		data, got := encoded(t, want), want.ProtoReflect().New().Interface().(Decodable)
		err := DecodeApart(data, got)
		if clear(data); err != nil || !proto.Equal(got, want) {
			t.Errorf("%T came back as %.200v, %v", want, got, err)
		}
	}
	data, got := encoded(t, record), &Record{}
	err := DecodeRecord(data, got)
	if clear(data); err != nil || !proto.Equal(got, record) {
		t.Errorf("the record came back as %.200v, %v", got, err)
	}
}

func TestFieldNumbersAreTheSchemas(t *testing.T) {
	for _, c := range []struct {
		in     proto.Message
		name   protoreflect.Name
		number protoreflect.FieldNumber
	}{
		{&Record{}, "events", recordEventsField}, {&Event{}, "recorded_at", recordedAtField},
		{&Event{}, "place_started", placeStartedField}, {&Event{}, "cancel_started", cancelStartedField},
		{&Updates{}, "updates", UpdatesField}, {&FeedPage{}, "updates", UpdatesField}, {&Update{}, "order", updateOrderField},
		{&Order{}, "order_id", orderIDField}, {&Order{}, "version", orderVersionField},
	} {
		if want := c.in.ProtoReflect().Descriptor().Fields().ByName(c.name).Number(); c.number != want {
			t.Errorf("%s of %T is %d, and not %d", c.name, c.in, want, c.number)
		}
	}
}

// Whatever the generated code reads, and so could have written, comes out the same.
func FuzzDecodeRecord(f *testing.F) {
	f.Add(encoded(f, sampleRecord(4)))
	f.Fuzz(func(t *testing.T, data []byte) {
		_ = DecodeRecord(data, &Record{})
		want, got := &Record{}, &Record{}
		if proto.Unmarshal(data, want) != nil {
			return
		}
		written, _ := want.MarshalVT()
		if want.Reset(); want.UnmarshalVT(written) != nil {
			return
		}
		if err := DecodeRecord(bytes.Clone(written), got); err != nil || !proto.Equal(got, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	})
}
