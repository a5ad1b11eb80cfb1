package fsm

import (
	"iter"

	"github.com/nats-io/nats.go"

	"github.com/truefill/truefill/pkg/book"
	"github.com/truefill/truefill/pkg/bus"
	"github.com/truefill/truefill/pkg/pb"
)

func (w *writer) listenForQueries() (unsubscribe func(), err error) {
	return w.conn.Serve(w.Settings.Name, func(query *nats.Msg) {
		select {
		case w.queries <- query:
		default: // The refusal has the same place in every reply that has one.
			if verb, _, _ := bus.Caller(query.Subject); verb != bus.Status {
				w.conn.Answer(query, &pb.OrderReply{Error: pb.Refuse(pb.CodeOverloaded, "%d queries are waiting", queryQueue).ForNow()})
			}
		}
	}, bus.Get, bus.Explain, bus.List, bus.Status)
}

func (w *writer) answer(query *nats.Msg) error {
	reply := w.query(query)
	if err := w.desk.Err(); err != nil {
		return err // "Not found" from a damaged index would be a lie. The caller asks again.
	}
	w.conn.Answer(query, reply)
	return nil
}

func (w *writer) query(query *nats.Msg) bus.Answer {
	verb, _, strategy := bus.Caller(query.Subject)
	switch verb {
	case bus.Get:
		ref := &pb.OrderRef{}
		if refusal := bus.Decode(query.Data, ref); refusal != nil {
			return &pb.OrderReply{Error: refusal}
		}
		return w.desk.Get(bus.Scoped(ref, strategy))
	case bus.Explain:
		request := &pb.ExplainRequest{}
		if refusal := bus.Decode(query.Data, request); refusal != nil {
			return &pb.OrderReply{Error: refusal}
		}
		request.Order = bus.Scoped(request.GetOrder(), strategy)
		return w.desk.Explain(request)
	case bus.List:
		request := &pb.ListRequest{}
		if refusal := bus.Decode(query.Data, request); refusal != nil {
			return &pb.ListReply{Error: refusal}
		}
		if strategy != "" {
			request.Strategy = strategy
		}
		return w.desk.List(request, func(rank uint64) iter.Seq2[*book.Entry, error] { return w.index.Before(w.book, rank) })
	default:
		return w.desk.Status()
	}
}
