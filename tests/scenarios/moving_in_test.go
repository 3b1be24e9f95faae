package scenarios

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

func TestAProgramAdoptsWhatAnotherToolLeftInPlaceWithNoWrite(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	joinOneOfEach(s.Cloud)
	s.Cloud.SetInterfaceDeleteOnTermination(awssim.InterfaceA, true) // CloudFormation's default
	s.Declare(oneOfEach())
	up := s.Up()
	for name := range oneOfEach() {
		assert.Contains(t, said(up, name, "warning"), "adopts it.")
	}
	assert.Empty(t, s.Sim.Writes())
}

const tofuProvider = "registry.terraform.io/hashicorp/aws"

// openTofu writes a configuration, and returns a function that runs tofu on it.
// The provider is looked for beside tofu, where conda-forge installs it.
func openTofu(t *testing.T, endpoint, resources string) func(args ...string) []byte {
	t.Helper()
	var releases []string
	tofu, err := exec.LookPath("tofu")
	if err == nil {
		tofu, err = filepath.EvalSymlinks(tofu)
	}
	if err == nil {
		releases, _ = filepath.Glob(filepath.Join(filepath.Dir(tofu), "..", "plugins", tofuProvider, "*", "*"))
	}
	if len(releases) == 0 && os.Getenv("AWSATTACH_REQUIRE_TOFU") == "" {
		t.Skip("needs tofu on PATH, from an environment with conda-forge's opentofu and terraform-provider-aws")
	}
	require.NoError(t, err)
	require.NotEmpty(t, releases, "terraform-provider-aws is not installed beside %s", tofu)

	// An override needs no `tofu init`, which would hash the provider's gigabyte.
	dir := t.TempDir()
	for name, text := range map[string]string{
		".tofurc": fmt.Sprintf("provider_installation {\n dev_overrides {\n %q = %q\n }\n}\n", tofuProvider, releases[0]),
		"main.tf": fmt.Sprintf(`
			terraform {
				required_providers {
					aws = { source = %q }
				}
			}
			provider "aws" {
				skip_credentials_validation = true
				skip_requesting_account_id  = true
				skip_metadata_api_check     = true
			}
			%s`, tofuProvider, resources),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return func(args ...string) []byte {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), tofu, args...)
		cmd.Dir, cmd.Env = dir, append(awssim.Environment(endpoint), "HOME="+dir, "TF_INPUT=false", "CHECKPOINT_DISABLE=true")
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "tofu %v: %s", args, output)
		return output
	}
}

func TestWhatOpenTofuCreatedIsTakenOverWithNoWrite(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	tofu := openTofu(t, s.Endpoint, fmt.Sprintf(`
		resource "aws_volume_attachment" "data" {
			volume_id   = %[2]q
			instance_id = %[1]q
			device_name = "/dev/sdf"
		}
		resource "aws_network_interface_attachment" "backend" {
			network_interface_id = %[3]q
			instance_id          = %[1]q
			device_index         = 1
		}
		resource "aws_service_discovery_instance" "web" {
			service_id  = %[4]q
			instance_id = "web-1"
			attributes  = { AWS_INSTANCE_IPV4 = "10.0.0.1" }
		}
		output "data" {
			value = join(":", [for key in ["device_name", "volume_id", "instance_id"] : aws_volume_attachment.data[key]])
		}
		output "backend" { value = aws_network_interface_attachment.backend.id }
		output "web" { value = "${aws_service_discovery_instance.web.service_id}/${aws_service_discovery_instance.web.id}" }
	`, awssim.InstanceA, awssim.VolumeA, awssim.InterfaceA, awssim.DNSService))
	tofu("apply", "-auto-approve")
	require.Equal(t, 3, joins(s.Cloud))
	var ids map[string]struct{ Value string }
	require.NoError(t, json.Unmarshal(tofu("output", "-json"), &ids))

	s.Sim.ResetCalls()
	importing := harness.Program{}
	for name, resource := range oneOfEach() {
		importing[name] = resource.Option("import", ids[name].Value)
	}
	s.Declare(importing)
	assert.Equal(t, every("import", importing), s.Run("up").Changes())
	tofu("state", "rm", "aws_volume_attachment.data", "aws_network_interface_attachment.backend", "aws_service_discovery_instance.web")
	s.Declare(oneOfEach())
	s.Up("--refresh", "--expect-no-changes")

	adopting := s.OtherStack()
	adopting.Declare(oneOfEach())
	adopting.Up()
	assert.Empty(t, s.Sim.Writes())

	s.Destroy()
	assert.Zero(t, joins(s.Cloud))
}
