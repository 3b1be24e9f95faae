package join

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
	"github.com/awsattach/pulumi-awsattach/provider/internal/join/order"
)

// What an error says of where a failover has left things.

// locateTime bounds the read that explains a failure, which may come after the deadline.
const locateTime = 3 * time.Second

// tellOfLoss adds to the error of a replacement's Create what has become of the old join, and how to return to it.
func (m *middleware) tellOfLoss(ctx context.Context, c change, failure error) error {
	if c.Plan != order.DeleteFirst || c.resource.Attachment == nil {
		return failure
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), locateTime)
	defer cancel()
	var where report.Whereabouts
	in, err := m.connect(ctx, c.old.properties, true)
	if err == nil {
		where, err = c.resource.Attachment.Locate(ctx, in, c.old.properties)
	}
	// An earlier run may have removed it, and after this run's removal a read may be stale.
	if !ask(m.deployment, c.ID, order.Snapshot.Removed) && (err != nil || where.Joined) {
		return failure
	}

	place := "is attached nowhere"
	if len(where.Others) > 0 {
		place = "is now on " + strings.Join(where.Others, " and ")
		if c.Old.Device == c.New.Device {
			place += ", or attached nowhere if that attach has not finished"
		}
	}
	advice := fmt.Sprintf("The old attachment is gone: %s has left instance %s and %s. %s"+
		"To go back, set %s and run `pulumi up`.", c.old.claims.Device, c.old.claims.Host, place, where.HostNote,
		c.resource.WayBack(c.old.properties, c.next.properties))
	return errors.New(report.InsertAdvice(failure.Error(),
		m.redactor(c.resource, c.old.properties, c.next.properties).Text(advice)))
}

// tellOfOutage adds to the error of a replacement whose disk has arrived, and whose services have not come up.
func (m *middleware) tellOfOutage(c change, failure error) error {
	if failure == nil || c.Plan != order.DeleteFirst || len(c.Old.Services) == 0 || m.deployment.get(c.ID).Arrival != order.Failed {
		return failure
	}
	advice := fmt.Sprintf("Nothing serves now, as the old attachment has left instance %s. To go on, mend the cause and run "+
		"`pulumi up`. To go back, set %s and run `pulumi up`.", c.old.claims.Host, c.resource.WayBack(c.old.properties, c.next.properties))
	return errors.New(report.InsertAdvice(failure.Error(), m.redactor(c.resource, c.old.properties, c.next.properties).Text(advice)))
}

// tellOfMoves adds to an error what has already left the resource's old instance, or reached its new one.
func (m *middleware) tellOfMoves(failure error, urn resource.URN, properties property.Map) error {
	r := m.Resources[urn.Type()]
	if failure == nil || r == nil {
		return failure
	}
	host, arrived := input.Text(properties, r.HostInput), map[string][]string{}
	for _, c := range m.deployment.about(func(c *change) bool {
		from, to := c.old.claims.Host, c.next.claims.Host
		hasMoved := c.Delete == order.Done && c.Create == order.Done && !c.errored && c.Old.Device == c.New.Device && from != to
		return hasMoved && c.urn != urn && (from == host || to == host)
	}, order.Everything) {
		redact := m.redactor(c.resource, c.next.properties)
		to := redact.Text(c.next.claims.Host)
		arrived[to] = append(arrived[to], redact.Text(c.next.claims.Device))
	}
	if len(arrived) == 0 {
		return failure
	}
	var moves []string
	for _, to := range slices.Sorted(maps.Keys(arrived)) {
		moves = append(moves, strings.Join(slices.Sorted(slices.Values(arrived[to])), ", ")+" to instance "+to)
	}
	return errors.New(report.InsertAdvice(failure.Error(), "This update has already moved "+strings.Join(moves, ", and ")+"."))
}
