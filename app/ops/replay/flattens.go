package replay

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/truefill/truefill/pkg/pb"
)

func describeFlatten(f *pb.Flatten) string {
	name := fmt.Sprintf("flatten %s of %s, on %s,", f.GetKey(), scope(f.GetStrategy()), cmp.Or(f.GetSymbol(), "every symbol"))
	switch {
	case f.GetState() != pb.Flatten_RUNNING:
		return strings.TrimSuffix(fmt.Sprintf("%s ended %s: %s", name, f.GetState(), f.GetDetail()), ": ")
	case f.GetStoppedBy() != "":
		return name + " was stopped by " + f.GetStoppedBy()
	}
	return strings.TrimSuffix(name+" began: "+f.GetCause(), ": ")
}

func describeFlattenStep(step *pb.FlattenStep) string {
	p := step.GetPosition()
	text := fmt.Sprintf("flatten %s has %s %s of %s left, with %d orders placed",
		step.GetKey(), p.GetRemainingQty(), p.GetSymbol(), cmp.Or(p.GetStrategy(), "no strategy"), p.GetOrders())
	if p.GetGivenUp() {
		text += ", and gives up: " + p.GetDetail()
	}
	return text
}

func describeLossStop(stop *pb.LossStop) string {
	limit := fmt.Sprintf("the daily loss limit of %s, %s %s,", scope(stop.GetStrategy()), stop.GetLimit(), stop.GetAsset())
	if stop.GetLiftedBy() != "" {
		return limit + " holds no longer: " + stop.GetLiftedBy()
	}
	text := limit + " was reached with a loss of " + stop.GetLoss()
	if stop.GetFlattenKey() != "" {
		text += ", and begins flatten " + stop.GetFlattenKey()
	}
	return text
}
