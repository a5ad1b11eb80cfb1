package main

import (
	"context"
	"os/user"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/truefill/truefill/app/ops/errcode"
	"github.com/truefill/truefill/app/ops/oversight"
	truefill "github.com/truefill/truefill/clients/go"
	"github.com/truefill/truefill/pkg/pb"
)

func (a *app) acknowledgeCommand() *cobra.Command {
	request := &pb.AcknowledgeRequest{}
	var all, list bool
	command := &cobra.Command{
		Use:   "acknowledge [REF...] --reason R",
		Short: "List the open divergences and anomalies, or record that you have looked into them",
		Long: "Without a reference, --through or --all, it lists those that are open.\n" +
			"An acknowledged one leaves the counts of `truefill status`. No figure changes, and no account becomes safe by it.",
		Example: "  truefill acknowledge --list\n  truefill acknowledge D12 --reason \"the venue's stream was down\"\n" +
			"  truefill acknowledge --through D12,A3 --reason \"checked against the statement\"",
		Args: cobra.ArbitraryArgs,
		RunE: a.withClient(func(ctx context.Context, client *truefill.Client, refs []string) error {
			request.Refs = strings.Fields(strings.ReplaceAll(strings.Join(refs, " "), ",", " "))
			switch named := len(request.GetRefs())+len(request.GetThrough()) > 0; {
			case (all && named) || (list && (all || named || request.GetReason() != "")):
				return errcode.Usagef("give references, or --all, or --list alone")
			case !all && !named && request.GetReason() != "":
				return errcode.Usagef("name what to acknowledge: references such as D12, --through, or --all. `truefill acknowledge --list` shows them")
			case !all && !named:
				return a.listFindings(ctx, client, request.GetAccount())
			case request.GetReason() == "":
				return errcode.Usagef("--reason is needed: it is kept in the ledger")
			}
			if me, err := user.Current(); err == nil && request.GetBy() == "" && a.CredentialFile() == "" {
				request.By = me.Username // Several people may share the data folder's login.
			}
			if all {
				return a.acknowledgeAll(ctx, client, request)
			}
			reply, err := a.acknowledge(ctx, client, request)
			if err != nil {
				return err
			}
			return a.result(message{reply})
		}),
	}
	flags := command.Flags()
	flags.StringVar(&request.Account, "account", "", "the account, if there are several; --list and --all otherwise cover every one")
	flags.StringSliceVar(&request.Through, "through", nil, "these `references`, each with all earlier ones of its letter, as --list gives them")
	flags.BoolVar(&all, "all", false, "all that are open as the command starts; at a terminal it shows them, and asks first")
	flags.BoolVar(&list, "list", false, "list those that are open")
	flags.StringVar(&request.Reason, "reason", "", "what you found; kept in the ledger")
	flags.StringVar(&request.By, "by", "", "a person's `name`, to record beside the credential's")
	return a.takesCredential(command)
}

func (a *app) acknowledge(ctx context.Context, client *truefill.Client, request *pb.AcknowledgeRequest) (*pb.AcknowledgeReply, error) {
	reply, err := client.Acknowledge(ctx, request)
	if err != nil {
		return nil, err
	}
	if reply.GetRepeated() {
		a.say("Already acknowledged.")
	} else {
		a.say("Acknowledged %s:", counted(int(reply.GetAcknowledged()), "finding"))
		a.tabulateFindings(reply.GetFindings(), reply.GetAcknowledged())
	}
	a.say("Still open: %d.", reply.GetOpenDivergences()+reply.GetOpenAnomalies())
	return reply, nil
}

func (a *app) acknowledgeAll(ctx context.Context, client *truefill.Client, word *pb.AcknowledgeRequest) error {
	seen, err := oversight.Look(ctx, client, word.GetAccount())
	if err != nil {
		return err
	}
	if seen = slices.DeleteFunc(seen, func(status *pb.AccountStatus) bool { return openFindings(status) == 0 }); len(seen) == 0 {
		a.say("No divergence or anomaly is open.")
	} else if a.atTerminal() {
		for _, status := range seen {
			a.sayOpen(status)
		}
		if !a.confirm(ctx, "Acknowledge them all?") {
			return pb.Refuse(errcode.Failed, "nothing was acknowledged")
		}
	}
	accounts := []any{}
	for _, status := range seen {
		a.say("Account %s:", status.GetName())
		reply, err := a.acknowledge(ctx, client, &pb.AcknowledgeRequest{
			Account: status.GetName(), Through: oversight.Through(status), By: word.GetBy(), Reason: word.GetReason(),
		})
		if err != nil {
			return a.conclude(document{"accounts": accounts}, errcode.Refusal(err))
		}
		accounts = append(accounts, extended{reply, document{"account": status.GetName()}})
	}
	return a.result(document{"accounts": accounts})
}

func (a *app) listFindings(ctx context.Context, client *truefill.Client, account string) error {
	seen, err := oversight.Look(ctx, client, account)
	if err != nil {
		return err
	}
	var accounts []document
	for _, status := range seen {
		a.sayOpen(status)
		through, findings := oversight.Through(status), []message{}
		if len(through) > 0 {
			a.say("To acknowledge just these: truefill acknowledge --account %s --through %s --reason REASON", status.GetName(), strings.Join(through, ","))
		}
		for _, finding := range status.GetOpenFindings() {
			findings = append(findings, message{finding})
		}
		accounts = append(accounts, document{
			"account": status.GetName(), "open_divergences": status.GetOpenDivergences(), "open_anomalies": status.GetOpenAnomalies(),
			"findings": findings, "through": append([]string{}, through...),
		})
	}
	return a.result(document{"accounts": accounts})
}

func openFindings(status *pb.AccountStatus) uint32 {
	return status.GetOpenDivergences() + status.GetOpenAnomalies()
}

func (a *app) sayOpen(status *pb.AccountStatus) {
	a.say("%s: %s.", status.GetName(), counted(int(openFindings(status)), "open finding"))
	a.tabulateFindings(status.GetOpenFindings(), openFindings(status))
}

// tabulateFindings prints those of a total that are listed.
func (a *app) tabulateFindings(findings []*pb.Finding, total uint32) {
	rows := [][]string{{"REF", "RECORDED (UTC)", "KIND", "ORDER", "DETAIL"}}
	for _, f := range findings {
		rows = append(rows, []string{f.GetRef(), pb.Time(f.GetRecordedAt()).Format(time.DateTime), f.GetKind(), f.GetOrderId(), f.GetDetail()})
	}
	if len(findings) > 0 {
		a.table(rows)
	}
	if rest := int(total) - len(findings); rest > 0 {
		a.say("And %d more, which `truefill replay --kind diverged,anomaly` shows.", rest)
	}
}
