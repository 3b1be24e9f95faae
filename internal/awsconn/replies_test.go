package awsconn

import (
	"bytes"
	"io"
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

func TestAReplyThatIsNotFromAWSIsAnErrorInEveryService(t *testing.T) {
	isolate(t)
	for name, reply := range map[string]stub{
		"empty":                  answering(0, "", ""),
		"empty, with AWS's type": answering(0, "application/x-amz-json-1.1", ""),
		"blank":                  answering(0, "text/xml", "\r\n"),
		"no content":             answering(http.StatusNoContent, "", ""),
		"a sign-in page":         answering(0, "text/html", "<html><body>Sign in</body></html>"),
		"a health check":         answering(0, "application/json", `{"status":"ok"}`),
		"null":                   answering(0, "application/x-amz-json-1.1", "null"),
		"another action's":       answering(0, "text/xml", "<DescribeTagsResponse><tagSet/></DescribeTagsResponse>"),
		"a proxy's refusal":      answering(http.StatusForbidden, "text/html", "<html>Blocked</html>"),
		"a bare 404":             answering(http.StatusNotFound, "", ""),
	} {
		for action, read := range reads {
			err := read(t, NewSession(Settings{HTTPClient: reply}))
			if assert.ErrorContains(t, err, action+" failed: the reply (HTTP ", name) {
				assert.ErrorContains(t, err, "did not come from AWS. Check the network, the region and any proxy", name)
				assert.Empty(t, report.Code(err), name)
			}
		}
	}
}

func TestAWSsOwnEmptyResultIsASuccess(t *testing.T) {
	isolate(t)
	clients := clientsOf(t, NewSession(Settings{HTTPClient: answering(0, "application/x-amz-json-1.1", "{}")}))
	assert.NoError(t, errorOf(t, clients.SSM.CancelCommand, &ssm.CancelCommandInput{CommandId: new("command")}))
}

func TestAWriteThatGetsAnEmptyReplyMayHaveApplied(t *testing.T) {
	isolate(t)
	clients := clientsOf(t, NewSession(Settings{HTTPClient: answering(0, "", "")}))
	err := errorOf(t, clients.EC2.DetachVolume, &ec2.DetachVolumeInput{VolumeId: new(awssim.VolumeA)})
	require.Error(t, err)
	assert.True(t, report.Explain(err).MayHaveApplied)
}

func TestAReplyThatIsCutOffIsTriedAgainInEveryService(t *testing.T) {
	isolate(t)
	for action, read := range reads {
		synctest.Test(t, func(t *testing.T) {
			sim := newSim(awssim.Options{})
			sim.FaultNext("", 2, awssim.Fault{CutReply: true})
			assert.ErrorContains(t, read(t, NewSession(Settings{HTTPClient: sim.Client()})), "the reply was cut off", action)
			assert.NoError(t, read(t, NewSession(Settings{HTTPClient: sim.Client(), MaxRetries: 1})), action)
			assert.Len(t, sim.Calls(), 3, action)
		})
	}
}

// A proxy that buffers can pass on part of a reply as if it were whole.
func TestNoPrefixOfAReplyPassesForTheWhole(t *testing.T) {
	isolate(t)
	for action, read := range reads {
		sim := newSim(awssim.Options{})
		for kept, whole := 0, 1; kept < whole; kept += 1 + whole/20 {
			shortened := stub(func(request *http.Request) (*http.Response, error) {
				reply, err := sim.Client().Do(request)
				require.NoError(t, err)
				body, err := io.ReadAll(reply.Body)
				whole, reply.Body = len(body), io.NopCloser(bytes.NewReader(body[:kept]))
				return reply, err
			})
			assert.ErrorContains(t, read(t, NewSession(Settings{HTTPClient: shortened})), "the reply (HTTP 200)", action, kept)
		}
	}
}
