package ledger

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net"
	"net/http"
	"time"
)

// servesNote, with a random word, holds where a process answers: on loopback, at a path that only the note gives away.
const servesNote = "serves "

// ErrEnded is why a process on this machine gives no answer.
var ErrEnded = errors.New("its plugin process has ended")

// Serve makes this process answer the questions of the others, which may hold secrets that no note may.
// Calls after the first do nothing.
func Serve[Question, Answer any](l *Ledger, answer func(Question) Answer) error {
	l.mu.Lock()
	if l.prefix == "" || l.server != nil {
		l.mu.Unlock()
		return nil
	}
	path, routes := "/"+rand.Text(), http.NewServeMux()
	server := &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute}
	l.server = server
	l.mu.Unlock()

	routes.HandleFunc("POST "+path, func(w http.ResponseWriter, req *http.Request) {
		var asked Question
		if err := json.NewDecoder(req.Body).Decode(&asked); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		_ = json.NewEncoder(w).Encode(answer(asked)) // an asker that has left needs none
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	go func() { _ = server.Serve(listener) }() // it ends with Close
	return l.Put(servesNote+rand.Text(), "http://"+listener.Addr().String()+path)
}

// Ask puts a question to one after another of the other processes that serve.
func Ask[Answer any](ctx context.Context, l *Ledger, question any) iter.Seq2[Answer, error] {
	return func(yield func(Answer, error) bool) {
		peers, err := l.Notes(ctx, servesNote)
		if err != nil {
			yield(*new(Answer), err)
			return
		}
		for key, peer := range peers {
			l.mu.Lock()
			_, own := l.notes[key]
			l.mu.Unlock()
			if !own && !yield(post[Answer](ctx, peer, question)) {
				return
			}
		}
	}
}

func post[Answer any](ctx context.Context, url string, question any) (answer Answer, _ error) {
	body, err := json.Marshal(question)
	if err != nil {
		return answer, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		if ctx.Err() != nil {
			return answer, ctx.Err()
		}
		return answer, fmt.Errorf("%w: %w", ErrEnded, errors.Unwrap(err)) // without the URL
	}
	defer resp.Body.Close()
	err = json.NewDecoder(resp.Body).Decode(&answer)
	return answer, err
}
