package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/synod/synod/internal/kv"
	"github.com/synod/synod/internal/load"
	"github.com/synod/synod/internal/remote"
)

const maxBenchCallers = 65_536

type benchReport struct {
	Calls     int     `json:"calls"`
	Rate      float64 `json:"rate"`
	MedianMS  float64 `json:"median_ms"`
	P99MS     float64 `json:"p99_ms"`
	SlowestMS float64 `json:"slowest_ms"`
}

func benchCommand() *cobra.Command {
	var flags clientFlags
	var b remote.Bench
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Load a cluster of your own, Synod or etcd, and time it",
		Long: "Bench has each caller make one call after another, on random keys under a fresh prefix in synod-bench/.\n" +
			"It deletes them at the end. Their history takes room until the next compaction.",
		Example: "  synod bench --endpoints 10.0.0.1:2379,10.0.0.2:2379,10.0.0.3:2379 --callers 256 --reads 0.9",
		Args:    flagsOnly,
		RunE: flags.action(func(cmd *cobra.Command, client *remote.Client, _ []string) error {
			switch {
			case b.Callers < 1 || b.Callers > maxBenchCallers:
				return wrongCall{fmt.Errorf("--callers must be from 1 to %d", maxBenchCallers)}
			case b.ValueBytes < 0 || b.ValueBytes > kv.WidestBounds().RequestBytes:
				return wrongCall{fmt.Errorf("--value-bytes must be from 0 to %d", kv.WidestBounds().RequestBytes)}
			case b.Keys < 1 || b.Length <= 0:
				return wrongCall{errors.New("--keys and --for must be more than zero")}
			case !(0 <= b.Reads && b.Reads <= 1):
				return wrongCall{errors.New("--reads is a share, from 0 to 1")}
			}
			bar := progress(-1, "calls")
			turn, err := client.Bench(cmd.Context(), b, func() { _ = bar.Add(1) })
			if err := errors.Join(err, bar.Finish()); err != nil {
				return err
			}
			ms := func(d time.Duration) float64 { return d.Seconds() * 1e3 }
			r := benchReport{turn.Calls, turn.Rate(), ms(load.Percentile(turn.Latencies, 50)), ms(load.Percentile(turn.Latencies, 99)), ms(turn.Slowest)}
			if flags.json {
				return printJSON(cmd.OutOrStdout(), r)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%d calls, %.0f a second. Median %.2f ms, 99th percentile %.2f ms, slowest %.2f ms.\n", r.Calls, r.Rate, r.MedianMS, r.P99MS, r.SlowestMS)
			return err
		}),
	}
	flags.add(cmd)
	cmd.Flags().IntVar(&b.Callers, "callers", 64, "how many calls are under way at once")
	cmd.Flags().IntVar(&b.Keys, "keys", 100_000, "how many keys are drawn from")
	cmd.Flags().IntVar(&b.ValueBytes, "value-bytes", 256, "the size of each value")
	cmd.Flags().Float64Var(&b.Reads, "reads", 0, "the `share` of the calls that are linearizable gets; the rest are puts")
	cmd.Flags().DurationVar(&b.Length, "for", 10*time.Second, "how long to run")
	return cmd
}
