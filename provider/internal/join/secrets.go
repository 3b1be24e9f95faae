package join

import (
	"errors"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

func (m *middleware) redactor(r *spec.Resource, sources ...property.Map) spec.Redactor {
	secrets := r.Redactor(append(sources, m.Cloud.Config())...)
	m.Secrets.Add(secrets)
	return secrets
}

// shareSecrets lets the other resources of a join's host mask the secrets that its guest knows.
func (d *deployment) shareSecrets(r *spec.Resource, e end) {
	if secrets := r.Redactor(r.OnlyShared(e.properties)); len(secrets) > 0 {
		shared, _ := d.hostSecrets.LoadOrStore(e.claims.Host, &spec.Secrets{})
		shared.(*spec.Secrets).Add(secrets)
	}
}

// A hostRedactor masks an operation's own secrets, and those that its hosts' other resources have declared so far.
type hostRedactor struct {
	own    spec.Redactor
	shared *sync.Map
	hosts  []string
}

func (m *middleware) redactorOn(r *spec.Resource, sources ...property.Map) hostRedactor {
	redact := hostRedactor{own: m.redactor(r, sources...), shared: &m.deployment.hostSecrets}
	for _, source := range sources {
		redact.hosts = append(redact.hosts, input.Text(source, r.HostInput))
	}
	return redact
}

func (h hostRedactor) Text(message string) string {
	message = h.own.Text(message)
	for _, host := range h.hosts {
		if secrets, found := h.shared.Load(host); found {
			message = secrets.(*spec.Secrets).Redact(message)
		}
	}
	return message
}

func (h hostRedactor) Err(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(h.Text(err.Error()))
}
