package ebs

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

func TestANameThatNoVolumeHasIsPutDownToInstanceStore(t *testing.T) {
	for code, message := range map[string]string{
		"InvalidDevice.InUse":   "The device to which you are trying to attach is already in use",
		"InvalidParameterValue": "Invalid value '/dev/sdb' for unixDevice. Attachment point /dev/sdb is already in use",
	} {
		synctest.Test(t, func(t *testing.T) {
			tries := attachRefusals.Track()
			tries.Note(&report.Problem{Cause: message, Code: code, Message: message})
			assert.NoError(t, tries.GiveUp(), "a volume may yet show up in the reads")
			time.Sleep(watch.Appear)
			assert.ErrorContains(t, tries.GiveUp(), "an instance store disk probably does: set device to another", code)
		})
	}
}
