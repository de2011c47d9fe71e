package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/runtimetest/pgtest"
)

func quietly(int64, int64) {}

// filled returns a stopped store's folder, and the keys of its records.
func filled(t *testing.T, damage string) (dir string, keys []string) {
	dir = t.TempDir()
	t.Run("filling", func(t *testing.T) {
		f := openFixture(t, dir)
		f.write(func(tx *Tx) {
			for i := range 300 {
				keys = append(keys, fmt.Sprint("key ", i))
				_ = remember(keys[i])(tx)
			}
			aliases.put(tx, "odd\x00", new("odd"), time.Time{})
			tx.ChangeOutbox(OutboxChange{Add: []Notice{{Receiver: "r", At: epoch}}, Marks: []Mark{{Key: "cursor", Value: "7"}}})
			tx.exec("INSERT INTO vault VALUES ('grant', $1, NULL)", []byte("sealed\x00"))
		})
		f.outside("SELECT 1;" + damage)
		if _, err := Move(ctx, dir, pgtest.URL(t), quietly); !errors.Is(err, ErrInUse) {
			t.Fatalf("moving a store that is being served gave %v", err)
		}
	})
	return dir, keys
}

func TestAMoveCarriesEverythingAndMayBeInterrupted(t *testing.T) {
	url := pgtest.URL(t)
	dir, keys := filled(t, "")
	interrupted, interrupt := context.WithCancel(ctx)
	defer interrupt()
	_, err := Move(interrupted, dir, url, func(done, total int64) {
		if done > total/2 {
			interrupt()
		}
	})
	if _, opening := Read(ctx, url); err == nil || opening == nil {
		t.Fatalf("an interrupted move gave %v, and opening its target %v", err, opening)
	}
	for range 2 { // The second is as after a crash between the commit and the mark.
		_ = os.Remove(filepath.Join(dir, movedFile))
		if moved, err := Move(ctx, dir, url, quietly); err != nil || moved.Size != 300 {
			t.Fatalf("moved %+v, %v", moved, err)
		}
	}
	if _, err := OpenSQLite(ctx, dir); err == nil || !strings.Contains(err.Error(), "was moved") {
		t.Fatalf("serving the old store gave %v", err)
	}
	f := openFixture(t, url)
	f.must(f.Write(ctx, remember("next")))
	f.want(append(keys, "next")...)
	f.view(func(tx *Tx) {
		var sealed []byte
		tx.get("SELECT state FROM vault", nil, &sealed)
		f.same("what no record yields", append(tx.Receivers(), tx.Mark("cursor"), string(sealed), *aliases.get(tx, "odd\x00")), "r", "7", "sealed\x00", "odd")
	})
}

func TestAMoveRefusesAUsedTargetAndADamagedSource(t *testing.T) {
	used := openFixture(t, pgtest.URL(t))
	used.must(used.Write(ctx, remember("theirs")))
	dir, _ := filled(t, "UPDATE records SET leaf = x'00' WHERE idx = 5")
	if _, err := Move(ctx, dir, used.dir, quietly); !errors.Is(err, ErrNotEmpty) {
		t.Fatalf("a used target gave %v", err)
	}
	used.want("theirs")
	if _, err := Move(ctx, dir, pgtest.URL(t), quietly); err == nil || !strings.Contains(err.Error(), "do not yield its root") {
		t.Fatalf("a damaged source gave %v", err)
	}
}
