package awssim

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	shellDocument = "AWS-RunShellScript"

	maxCommandTargets = 50
	maxComment        = 100
	// maxParameterBytes is what AWS's 97 KB for a document and its parameters leave beside this document.
	maxParameterBytes = 97*1024 - 1500
	maxStdout         = 24000
	maxStderr         = 8000
	// invocationLag is how long after SendCommand a first GetCommandInvocation still misses the command.
	invocationLag = time.Second
)

var ssmActions = map[string]rpcAction{
	"SendCommand":                 (*request).sendCommand,
	"GetCommandInvocation":        (*request).getCommandInvocation,
	"CancelCommand":               (*request).cancelCommands,
	"DescribeInstanceInformation": (*request).describeInstanceInformation,
}

// parameterReference is the one use of braces that Run Command fills in. Others, such as {{ x }}, stay as they are.
var parameterReference = regexp.MustCompile(`\{\{\s*(ssm|ssm-secure):([\w./:-]+)\s*\}\}`)

// PutParameter stores a value in Parameter Store, for commands that say {{ssm:NAME}}.
func (r *Region) PutParameter(name, value string) {
	defer r.sim.enter()()
	r.parameters[name] = value
}

func (q *request) sendCommand() (document, error) {
	p := q.params
	ids, timeout := p.list("InstanceIds"), p.number("TimeoutSeconds", 3600)
	executionTimeout := p.number("Parameters.executionTimeout.1", 3600)
	switch {
	case len(ids) == 0 || len(ids) > maxCommandTargets:
		return nil, violation("ValidationException", "instanceIds", "have length between 1 and %d", maxCommandTargets)
	case timeout < 30 || timeout > 2592000:
		return nil, violation("ValidationException", "timeoutSeconds", "have value between 30 and 2592000")
	case utf8.RuneCountInString(p["Comment"]) > maxComment:
		return nil, violation("ValidationException", "comment", "have length less than or equal to %d", maxComment)
	case p["DocumentName"] != shellDocument:
		return nil, refuse("InvalidDocument", "Document with name %s does not exist.", p["DocumentName"])
	case executionTimeout < 1 || executionTimeout > 172800:
		return nil, refuse("InvalidParameters", "Parameter executionTimeout does not match its allowed pattern.")
	}
	script, err := q.script()
	if err != nil {
		return nil, err
	}
	rounds, err := newRollout(p, len(ids))
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		if q.instances.see(id, q.view) == nil || q.agentOf(id) == AgentUnregistered {
			return nil, refuse("InvalidInstanceId",
				"Instances [[%s]] not in a valid state for account %s", id, q.account)
		}
		if q.instances.get(id).Windows {
			return nil, refuse("UnsupportedPlatformType", "Cannot perform operation for instance id %s of platform "+
				"type Windows", id)
		}
	}
	commandID := uuid(q.sim.newHex(32))
	for _, id := range ids {
		q.queueCommand(&command{
			Command:          Command{ID: commandID, InstanceID: id, Comment: p["Comment"], Script: script},
			executionTimeout: time.Duration(executionTimeout) * time.Second,
			rollout:          rounds,
		}, time.Duration(timeout)*time.Second)
	}
	q.advance(rounds)
	return document{"Command": document{
		"CommandId": commandID, "DocumentName": shellDocument, "Comment": p["Comment"], "InstanceIds": ids,
		"Status": CommandPending, "StatusDetails": CommandPending, "TargetCount": len(ids), "TimeoutSeconds": timeout,
		"RequestedDateTime": timestamp(q.sim.now),
		"ExpiresAfter":      timestamp(q.sim.now.Add(time.Duration(timeout+executionTimeout) * time.Second)),
	}}, nil
}

// script checks the document's parameters and returns the text that the guest runs.
func (q *request) script() (string, error) {
	given := q.params.under("Parameters")
	for key := range given {
		name, _, _ := strings.Cut(key, ".")
		if name != "commands" && name != "workingDirectory" && name != "executionTimeout" {
			return "", refuse("InvalidParameters", "Parameter %s is not defined in the document.", name)
		}
	}
	lines := given.list("commands")
	if len(lines) == 0 {
		return "", refuse("InvalidParameters", "Parameter commands requires at least one value.")
	}
	if encoded, _ := json.Marshal(lines); len(encoded) > maxParameterBytes { // strings always encode
		return "", refuse("MaxDocumentSizeExceeded",
			"The total size of your parameter(s) and document exceeds the 97KB limit.")
	}
	var err error
	script := parameterReference.ReplaceAllStringFunc(strings.Join(lines, "\n"), func(reference string) string {
		parts := parameterReference.FindStringSubmatch(reference)
		value, stored := q.parameters[parts[2]]
		if !stored || parts[1] != "ssm" {
			err = refuse("InvalidParameters", "Input contains invalid parameters [%s]", parts[2])
		}
		return value
	})
	return script, err
}

func (q *request) getCommandInvocation() (document, error) {
	var sent []*command
	if i := q.instances.get(q.params["InstanceId"]); i != nil {
		sent = i.commands
	}
	missing := &Error{Code: "InvocationDoesNotExist"}
	at := slices.IndexFunc(sent, func(c *command) bool { return c.ID == q.params["CommandId"] })
	if at < 0 {
		return nil, missing
	}
	c := sent[at]
	early := !c.polled && q.sim.now.Sub(c.Sent) < invocationLag
	c.polled = true
	if early {
		return nil, missing
	}
	return document{
		"CommandId": c.ID, "InstanceId": c.InstanceID, "Comment": c.Comment, "DocumentName": shellDocument,
		"PluginName": "aws:runShellScript", "Status": c.Status, "StatusDetails": cmp.Or(c.details, c.Status),
		"ResponseCode":           c.Result.ExitCode,
		"StandardOutputContent":  truncate(c.Result.Stdout, maxStdout, "\n---Output truncated---"),
		"StandardErrorContent":   truncate(c.Result.Stderr, maxStderr, "\n---Error truncated----"),
		"ExecutionStartDateTime": isoTime(c.Started), "ExecutionEndDateTime": isoTime(c.Ended),
	}, nil
}

// truncate keeps the start of a text, so that it has at most limit characters with the notice.
func truncate(text string, limit int, notice string) string {
	if characters := []rune(text); len(characters) > limit {
		return string(characters[:limit-len(notice)]) + notice
	}
	return text
}

func (q *request) cancelCommands() (document, error) {
	ids, found := q.params.list("InstanceIds"), false
	// Backwards, or the end of one round would send the next before that is cancelled.
	for _, c := range slices.Backward(q.commands) {
		if c.ID != q.params["CommandId"] {
			continue
		}
		found = true
		if len(ids) == 0 || slices.Contains(ids, c.InstanceID) {
			q.cancelCommand(c)
		}
	}
	if !found {
		return nil, &Error{Code: "InvalidCommandId"}
	}
	return document{}, nil
}
