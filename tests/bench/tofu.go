package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/bench/workload"
)

const peerSource = "registry.terraform.io/hashicorp/aws"

type object = map[string]any

var (
	peerRequirements = object{"required_providers": object{"aws": object{"source": peerSource}}}

	peerTypes = map[workload.Kind]string{
		workload.Volume:       "aws_volume_attachment",
		workload.Interface:    "aws_network_interface_attachment",
		workload.Registration: "aws_service_discovery_instance",
	}
	peerArguments = map[string]string{
		"volumeId": "volume_id", "instanceId": "instance_id", "device": "device_name",
		"networkInterfaceId": "network_interface_id", "deviceIndex": "device_index",
		"serviceId": "service_id", "attributes": "attributes",
		"stopInstanceBeforeDetaching": "stop_instance_before_detaching",
	}
)

// A peerInstall is OpenTofu and terraform-provider-aws, as conda-forge lays them out.
type peerInstall struct {
	tofu, plugins, versions string
	// initialised is a directory in which `tofu init` has run. That takes seconds, so all projects share it.
	initialised string
}

func findPeer(ctx context.Context, dir string) (*peerInstall, error) {
	tofu, err := exec.LookPath("tofu")
	if err == nil {
		tofu, err = filepath.EvalSymlinks(tofu)
	}
	if err != nil {
		return nil, errors.New("tofu is not on PATH")
	}
	plugins := filepath.Join(filepath.Dir(tofu), "..", "plugins")
	releases, err := os.ReadDir(filepath.Join(plugins, peerSource))
	if err != nil || len(releases) != 1 {
		return nil, fmt.Errorf("%s does not hold exactly one release of %s", plugins, peerSource)
	}
	banner, err := exec.CommandContext(ctx, tofu, "version").Output()
	if err != nil {
		return nil, err
	}
	version, _, _ := strings.Cut(string(banner), "\n")
	install := &peerInstall{tofu, plugins, version + " with terraform-provider-aws " + releases[0].Name(), dir}
	p := tofuProject{&site{dir: dir}, install}
	if err := p.write("main.tf.json", object{"terraform": peerRequirements}); err != nil {
		return nil, err
	}
	return install, untimed(p.command(ctx, "init", "-plugin-dir="+plugins))
}

type tofuProject struct {
	*site
	*peerInstall
}

func newTofuProject(at *site, install *peerInstall) (_ project, err error) {
	for _, name := range []string{".terraform", ".terraform.lock.hcl"} {
		err = errors.Join(err, os.Symlink(filepath.Join(install.initialised, name), filepath.Join(at.dir, name)))
	}
	return tofuProject{at, install}, err
}

func (p tofuProject) declare(joins []object) error {
	resources := map[string]object{}
	for i, inputs := range joins {
		kind, declared := peerTypes[workload.KindOf(inputs)], arguments(inputs)
		if name := p.predecessor(i); name != "" {
			declared["depends_on"] = []string{peerTypes[workload.KindOf(joins[i-1])] + "." + name}
		}
		if resources[kind] == nil {
			resources[kind] = object{}
		}
		resources[kind][fmt.Sprint("r", i)] = declared
	}
	return p.write("main.tf.json", object{
		"terraform": peerRequirements,
		"provider": object{"aws": object{
			"skip_credentials_validation": true, "skip_requesting_account_id": true, "skip_metadata_api_check": true,
		}},
		"resource": resources,
	})
}

// arguments renames the inputs, and leaves out those that the peer lacks.
func arguments(inputs object) object {
	renamed := object{}
	for name, value := range inputs {
		if argument, ok := peerArguments[name]; ok {
			renamed[argument] = value
		}
	}
	return renamed
}

// attachAll writes the state of volumes itself, since the peer would take minutes over it.
func (p tofuProject) attachAll(ctx context.Context) error {
	if p.Row == serviceRow {
		return untimed(p.command(ctx, "apply", "-auto-approve"))
	}
	var resources []object
	for i, inputs := range p.joins {
		input := func(name string) string { return fmt.Sprint(inputs[name]) }
		p.sim.Default().AttachVolume(input("volumeId"), input("instanceId"), input("device"))
		attributes := arguments(inputs)
		attributes["id"], attributes["region"] = fmt.Sprint("vai-", i), awssim.DefaultRegion
		resources = append(resources, object{
			"mode": "managed", "type": peerTypes[workload.Volume], "name": fmt.Sprint("r", i),
			"provider": fmt.Sprintf("provider[%q]", peerSource), "instances": []object{{"attributes": attributes}},
		})
	}
	return p.write("terraform.tfstate", object{"version": 4, "serial": 1, "lineage": "bench", "resources": resources})
}

// prepare leaves the plan out of the timing wherever Pulumi skips its preview.
func (p tofuProject) prepare(ctx context.Context, op operation) (*exec.Cmd, error) {
	parallelism := fmt.Sprint("-parallelism=", cmp.Or(p.Parallelism, p.defaultParallelism()))
	switch op {
	case refresh:
		return p.command(ctx, "plan", "-refresh-only", parallelism), nil
	case preview:
		return p.command(ctx, "plan", parallelism), nil
	case previewThenFailOver:
		return p.command(ctx, "apply", "-auto-approve", parallelism), nil
	case destroyGone:
		return p.command(ctx, "destroy", "-auto-approve", parallelism), nil
	}
	plan := p.command(ctx, "plan", "-refresh=false", "-out=plan", fmt.Sprint("-destroy=", op == destroy))
	return p.command(ctx, "apply", parallelism, "plan"), untimed(plan)
}

func (p tofuProject) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p.tofu, args...)
	cmd.Dir = p.dir
	cmd.Env = append(awssim.Environment(p.endpoint),
		"HOME="+p.dir, "TF_IN_AUTOMATION=true", "TF_INPUT=false", "CHECKPOINT_DISABLE=true")
	return cmd
}

func (p tofuProject) write(name string, content object) error {
	text, err := json.Marshal(content)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(p.dir, name), text, 0o600)
}

func (tofuProject) defaultParallelism() int { return 10 }

func (tofuProject) close() {}
