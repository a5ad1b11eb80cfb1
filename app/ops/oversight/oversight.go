// Package oversight has an operator's two ways with a difference: to look for it now, and to acknowledge it.
package oversight

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/truefill/truefill/app/ops/errcode"
	"github.com/truefill/truefill/app/ops/orders"
	truefill "github.com/truefill/truefill/clients/go"
	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/pb"
)

// Pass is what came of asking for a pass on one account.
type Pass struct {
	Account string
	// Reply is the last that came, if any did.
	Reply   *pb.ReconcileReply
	Failure *pb.Refusal
}

// Reconcile has one account, or all, compared with the venue, and waits so long for that.
func Reconcile(ctx context.Context, client *truefill.Client, account string, patience time.Duration) []*Pass {
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var passes []*Pass
	var asking sync.WaitGroup
	for _, name := range orders.Accounts(client, account) {
		pass := &Pass{Account: name}
		passes = append(passes, pass)
		asking.Go(func() { pass.await(waiting, client) })
	}
	asking.Wait()
	return passes
}

func (p *Pass) await(ctx context.Context, client *truefill.Client) {
	reply, err := client.ReconcileAndWait(ctx, &pb.ReconcileRequest{Account: p.Account})
	if p.Reply = reply; err != nil && reply != nil && ctx.Err() != nil {
		p.Failure = pb.Refuse(errcode.NotEnded, "the pass has not finished: %s", reply.GetWaitingFor())
	} else if err != nil {
		p.Failure = errcode.Refusal(err)
	}
}

// Look returns the status of one account, or of all, which lists the open findings.
func Look(ctx context.Context, client *truefill.Client, account string) ([]*pb.AccountStatus, error) {
	var seen []*pb.AccountStatus
	for _, status := range client.Status(ctx).Accounts {
		switch {
		case account != "" && status.Name != account:
		case status.Books == nil:
			return nil, pb.Refuse(pb.CodeUnavailable, "account %s: %s", status.Name, strings.Join(status.Reasons, "; ")).ForNow()
		default:
			seen = append(seen, status.Books)
		}
	}
	if len(seen) == 0 {
		return nil, pb.Refuse(pb.CodeUnknownAccount, "there is no account %.80q: the accounts are %s", account, strings.Join(client.Accounts(), ", "))
	}
	return seen, nil
}

// Through names all that was open when a status was taken, and nothing later.
func Through(seen *pb.AccountStatus) (refs []string) {
	if seen.GetOpenDivergences() > 0 {
		refs = append(refs, book.FindingRef{Letter: book.DivergenceLetter, Number: seen.GetDivergences()}.String())
	}
	if seen.GetOpenAnomalies() > 0 {
		refs = append(refs, book.FindingRef{Letter: book.AnomalyLetter, Number: seen.GetAnomalies()}.String())
	}
	return refs
}
