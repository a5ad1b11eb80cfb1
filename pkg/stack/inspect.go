package stack

import (
	"context"

	"github.com/truefill/truefill/pkg/bus"
	"github.com/truefill/truefill/pkg/config"
	"github.com/truefill/truefill/pkg/datadir"
)

// CheckSync makes sure that the configuration's external NATS, which conn is connected to, syncs every write.
func CheckSync(ctx context.Context, c config.Config, conn *bus.Conn) error {
	if err := checkNATS(c.NATS); err != nil {
		return err
	}
	return (&process{Options: Options{Config: c}}).checkSync(ctx, conn)
}

// WriterDSN is the projector's login to ClickHouse, or "" if there is none.
func WriterDSN(dir datadir.Dir, c config.Config) (string, error) {
	return (&process{Options: Options{Dir: dir, Config: c}}).writerDSN()
}
