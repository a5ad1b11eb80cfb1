package planted

// Faults lists every planted fault.
var Faults = []Fault{
	{
		Name: "blind resend", CaughtBy: Simulation, Says: "duplicate order",
		File: "pkg/order/calls.go",
		Old:  "case place.State != pb.Call_FAILED:",
		New:  "case place.State == pb.Call_UNKNOWN && now.Before(pb.Time(d.Intent.GetSendBy())):\nd.start(false)\ncase place.State != pb.Call_FAILED:",
	},
}

// For returns the faults that a check must catch.
func For(check Check) (faults []Fault) {
	for _, fault := range Faults {
		if fault.CaughtBy == check {
			faults = append(faults, fault)
		}
	}
	return faults
}
