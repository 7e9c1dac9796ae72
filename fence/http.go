package fence

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"

	"github.com/synod/synod/internal/fencerule"
)

// Header is the HTTP header, and the gRPC metadata key, that carries a token.
const Header = "Fencing-Token"

// Attach puts a token on an outgoing request, in place of any that it has.
func Attach(r *http.Request, token Token) { r.Header.Set(Header, token.String()) }

// Handler runs next as an effect on the resource that the request names. It
// guards every method, and answers in place of next with:
//
//	428  the request has no token
//	400  the token or the resource's name is malformed
//	409  the token is stale
//	503  a limit was reached, the wait was cut short, or the token could not be stored
//
// Requests that touch the same data must get the same name. A higher token does
// not interrupt next, so give the server timeouts for reading and writing, or a
// holder that stalls in mid-request keeps its successor waiting.
func (g *Guard) Handler(resource func(*http.Request) string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		values := r.Header.Values(Header)
		if len(values) == 0 {
			http.Error(w, "send the lock's token in the header "+Header, http.StatusPreconditionRequired)
			return
		}
		// Repeated headers stand for a list, which is no token.
		token, err := ParseToken(strings.Join(values, ","))
		if err == nil {
			err = g.Do(r.Context(), resource(r), token, func(context.Context) error {
				next.ServeHTTP(w, r)
				return nil
			})
		}
		switch {
		case err == nil:
		case errors.Is(err, ErrStale):
			http.Error(w, err.Error(), http.StatusConflict)
		case errors.Is(err, ErrInvalid):
			http.Error(w, err.Error(), http.StatusBadRequest)
		case errors.Is(err, ErrLimit), errors.Is(err, fencerule.ErrClosed), errors.Is(err, r.Context().Err()):
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		default:
			slog.Error("fence refused a request", "error", err)
			http.Error(w, "cannot store the fencing token; see the server's log", http.StatusServiceUnavailable)
		}
	})
}
