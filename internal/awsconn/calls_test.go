package awsconn

import (
	"testing"
	"testing/synctest"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

func TestAnErrorNamesTheActionAndEndsWithAWSsCodeAndRequestID(t *testing.T) {
	isolate(t)
	sim, clients := connect(t, 8)
	sim.Deny("")
	_, ec2Err := clients.EC2.DescribeVolumes(t.Context(), &ec2.DescribeVolumesInput{})
	_, cloudMapErr := clients.CloudMap.GetService(t.Context(), &servicediscovery.GetServiceInput{Id: new(awssim.HTTPService)})

	calls := sim.Calls()
	require.Len(t, calls, 2)
	assert.Regexp(t, `may not call ec2:DescribeVolumes\. Allow ec2:DescribeVolumes in their IAM policy\. AWS said: .* `+
		`\(AWS: UnauthorizedOperation, request ID `+calls[0].RequestID+`\)$`, ec2Err.Error())
	assert.Regexp(t, `Allow servicediscovery:GetService in their IAM policy\. AWS said: .* `+
		`\(AWS: AccessDeniedException, request ID `+calls[1].RequestID+`\)$`, cloudMapErr.Error())
}

func TestAFailedWriteSaysWhetherItMayHaveApplied(t *testing.T) {
	isolate(t)
	for name, c := range map[string]struct {
		fault   awssim.Fault
		retries int
		want    bool
	}{
		"refused":                        {fault: awssim.Fault{Error: &awssim.Error{Code: "VolumeInUse"}}},
		"a server error":                 {fault: awssim.Fault{Error: &awssim.Error{Code: "InternalError", Status: 500}}, want: true},
		"lost, and the retry is refused": {fault: awssim.Fault{LoseReply: true}, retries: 1, want: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			sim, clients := connect(t, c.retries)
			sim.FaultNext("AttachVolume", 1, c.fault)
			_, err := clients.EC2.AttachVolume(t.Context(), &ec2.AttachVolumeInput{
				VolumeId: new(awssim.VolumeA), InstanceId: new(awssim.InstanceA), Device: new("/dev/sdf"),
			})
			require.Error(t, err, name)
			assert.Equal(t, c.want, report.Explain(err).MayHaveApplied, name)
		})
	}
}
