package provider

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSecretsAreMaskedInMessages(t *testing.T) {
	redact := registrations.Redactor(toMap(fields{
		"serviceId":  secret(anARN),
		"attributes": fields{"password": secret("hunter2"), "longer": secret("hunter2 twice"), "pin": secret("12"), "stage": "blue"},
	}), toMap(fields{
		"attributes": secret(fields{"customer-name": "acme", "AWS_INSTANCE_PORT": "8443"}),
	}))
	for message, want := range map[string]string{
		"bad value 'hunter2 twice', or xhunter2x": "bad value '[secret]', or x[secret]x",
		"12 12 12 in i-0123 (blue)":               "[secret] [secret] [secret] in i-0123 (blue)",
		"service " + aService:                     "service [secret]",
		"customer-name and AWS_INSTANCE_PORT":     "[secret] and AWS_INSTANCE_PORT",
	} {
		assert.Equal(t, want, redact.Text(message))
	}
}

func TestEveryPieceOfAnEncodedSecretIsMasked(t *testing.T) {
	const command = "export PGPASSWORD=correct-horse\r\npg_ctl stop\r\n"
	redact := volumes.Redactor(toMap(fields{"commandBeforeDetaching": secret(command)}))
	for _, prefix := range []string{"", "\n", "#!", "#!/bin/sh -e\n"} {
		encoded := base64.StdEncoding.EncodeToString([]byte(prefix + strings.ReplaceAll(command, "\r", "")))
		assert.Equal(t, "script='[secret]' is refused", redact.Text("script='"+encoded+"' is refused"))
		for from := len(prefix) * 4 / 3; from < 40; from++ {
			assert.Equal(t, "near '[secret]...'", redact.Text("near '"+encoded[from:from+15]+"...'"), from)
		}
	}
	const innocent = "ValidationException for /dev/sdf on " + anInstance + ": c3lzdGVtY3RsIHJlbG9hZA=="
	assert.Equal(t, innocent, redact.Text(innocent))
}

func TestASecretPartOfAnIDIsMasked(t *testing.T) {
	assert.Equal(t, "/dev/sdf:[secret]:"+anInstance, volumes.MaskID("/dev/sdf:"+aVolume+":"+anInstance, toMap(fields{"volumeId": secret(aVolume)})))
	assert.Equal(t, aService+"/[secret]", registrations.MaskID(aService+"/a/b", toMap(fields{"instanceId": secret("a/b")})))
}
