package truefill

import (
	"cmp"
	"errors"
	"testing"

	"github.com/truefill/truefill/pkg/core/api"
	"github.com/truefill/truefill/pkg/pb"
)

func TestFlattenAndWaitFollowsOneFlattenAndBeginsNoOther(t *testing.T) {
	for name, c := range map[string]struct {
		last *pb.FlattenReply
		code string
	}{
		"to its end":                   {&pb.FlattenReply{Repeated: true, DryRun: true, Done: true, Flat: true}, ""},
		"until the ledger has lost it": {&pb.FlattenReply{DryRun: true}, pb.CodeFlattenNotFound},
	} {
		t.Run(name, func(t *testing.T) {
			r := newFixture(t, "a")
			looks := make(chan *pb.FlattenReply, 2)
			looks <- &pb.FlattenReply{Error: pb.Refuse(pb.CodeUnavailable, "restarting").ForNow()}
			looks <- &pb.FlattenReply{Repeated: true, DryRun: true}
			close(looks)
			r.answer(api.Flatten, func(try int, data []byte) api.Answer {
				asked := &pb.FlattenRequest{}
				_ = asked.UnmarshalVT(data)
				if asked.GetKey() != "k" || asked.GetCollar() != "1%" || (try == 0 && asked.GetDryRun()) {
					t.Errorf("try %d asks for %v", try, asked)
				}
				if !asked.GetDryRun() {
					return &pb.FlattenReply{}
				}
				return cmp.Or(<-looks, c.last)
			})
			reply, err := r.client.FlattenAndWait(t.Context(), &pb.FlattenRequest{Key: "k", Collar: "1%"})
			refusal, _ := errors.AsType[*pb.Refusal](err)
			if refusal.GetCode() != c.code || reply == nil || reply.GetFlat() != (err == nil) || reply.GetRepeated() || reply.GetDryRun() {
				t.Errorf("got %v, %v", reply, err)
			}
		})
	}
}
