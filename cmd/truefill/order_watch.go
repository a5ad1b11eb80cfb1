package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/truefill/truefill/app/ops/errcode"
	"github.com/truefill/truefill/app/ops/replay"
	truefill "github.com/truefill/truefill/clients/go"
	"github.com/truefill/truefill/pkg/core/codec"
	"github.com/truefill/truefill/pkg/pb"
)

func (a *app) watchCommand() *cobra.Command {
	from := &pb.FeedRequest{}
	command := &cobra.Command{
		Use:   "watch",
		Short: "Show the open orders and positions, and then every change",
		Long: "Runs until it is interrupted, and rides out outages with no gap and no repeat.\n" +
			"With --json it prints JSON lines. A line's cursor, if it has one, resumes just after that line.",
		Example: "  truefill order watch --strategy mm\n  truefill order watch --json --cursor \"$(cat cursor)\"",
		RunE: a.withClient(func(ctx context.Context, client *truefill.Client, _ []string) error {
			return a.watch(ctx, client, from)
		}),
	}
	command.Flags().StringVar(&from.Account, "account", "", "the account, if there are several")
	command.Flags().StringVar(&from.Strategy, "strategy", "", "only this strategy")
	command.Flags().StringVar(&from.Cursor, "cursor", "", "resume here, without a snapshot")
	return command
}

func (a *app) watch(ctx context.Context, client *truefill.Client, from *pb.FeedRequest) error {
	cursor, health := from.GetCursor(), ""
	for news, err := range client.Watch(ctx, from) {
		switch {
		case err != nil && ctx.Err() != nil:
			if cursor != "" {
				a.say("Resume with --cursor %s", cursor)
			}
			return nil
		case err != nil && a.json:
			return cmp.Or(json.NewEncoder(a.out).Encode(document{"type": "error", "error": message{errcode.Refusal(err)}}), errShown)
		case err != nil:
			return err
		case a.json:
			err = writeNews(a.out, news)
		default:
			health = a.sayNews(news, health)
		}
		if err = cmp.Or(err, a.out.Flush()); err != nil {
			return err
		}
		cursor = news.Cursor
	}
	return nil
}

// writeNews ends each piece of news with a health line. Only lines after which a watch can resume have a cursor.
func writeNews(lines io.Writer, news *truefill.News) error {
	var values []extended
	if news.Snapshot != nil {
		values = append(values, extended{news.Snapshot, document{"type": "snapshot", "cursor": news.Cursor}})
	}
	for i, update := range news.Updates {
		fills := []extended{}
		for _, fill := range truefill.Fills(update) {
			fills = append(fills, extended{fill.Trade, document{"voided": fill.Voided}})
		}
		more := document{"type": "update", "fills": fills, "cursor": nil}
		if i == len(news.Updates)-1 {
			more["cursor"] = news.Cursor
		}
		values = append(values, extended{update, more})
	}
	values = append(values, extended{news.Health, document{"type": "health", "cursor": news.Cursor, "lost": news.Lost, "behind": news.Behind}})
	for _, value := range values {
		line, err := value.MarshalJSON() // An encoder would read all of a large snapshot again.
		if err == nil {
			_, err = lines.Write(append(line, '\n'))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var digits = regexp.MustCompile(`\d[\dhms]*`)

// sayNews tells the health only when it has changed in more than its figures, and returns what it was.
func (a *app) sayNews(news *truefill.News, health string) string {
	if snapshot := news.Snapshot; snapshot != nil {
		a.showOrdersOr("No open orders.", snapshot.GetOrders(), false)
		if len(snapshot.GetPositions()) > 0 {
			a.say("")
			a.showPositions(snapshot.GetPositions(), false)
		}
		a.say("")
	}
	for _, update := range news.Updates {
		subject := "account"
		if o := update.GetOrder(); o != nil {
			subject = cmp.Or(o.GetStrategy(), "-") + "/" + cmp.Or(o.GetKey(), o.GetOrderId())
		}
		for _, e := range update.GetEvents() {
			text := describeAccountEvent(e)
			if update.GetOrder() != nil {
				text = e.GetStatus().String() + "  " + codec.Describe(e)
			}
			a.say("%s  %s  %s", pb.Time(e.GetRecordedAt()).Format("15:04:05.000Z"), cmp.Or(e.GetPositionMoved().GetStrategy(), subject), text)
		}
	}
	now := "The feed is live."
	if reasons := news.Health.GetReasons(); len(reasons) > 0 {
		now = "NEWS MAY BE MISSING OR LATE: " + strings.Join(reasons, "; ") + "."
	}
	for _, halt := range news.Health.GetHalts() {
		now += " " + haltText(halt) + "."
	}
	kind := digits.ReplaceAllString(now, "")
	if kind != health {
		a.say("%s", now)
	}
	return kind
}

func describeAccountEvent(e *pb.Event) string {
	switch kind := e.GetKind().(type) {
	case *pb.Event_Refused:
		key := cmp.Or(kind.Refused.GetIntent().GetKey(), kind.Refused.GetAmendment().GetKey())
		return fmt.Sprintf("refused %s: %s", key, refusalText(kind.Refused.GetRefusal()))
	case *pb.Event_Halted:
		return haltText(kind.Halted)
	case *pb.Event_Resumed:
		return "resumed " + scopeText(kind.Resumed.GetStrategy())
	case *pb.Event_CanceledAll:
		return strings.TrimSpace("cancel-all for " + scopeText(kind.CanceledAll.GetStrategy()) + " " + kind.CanceledAll.GetSymbol())
	case *pb.Event_Guarded:
		return guardText(kind.Guarded)
	case *pb.Event_StreamChanged:
		return strings.TrimSuffix(fmt.Sprintf("the stream is %s: %s", kind.StreamChanged.GetState(), kind.StreamChanged.GetReason()), ": ")
	}
	return replay.Describe(e)
}
