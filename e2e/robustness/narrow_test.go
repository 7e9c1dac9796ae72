package robustness

import (
	"math"
	"slices"

	"github.com/anishathalye/porcupine"
	"go.etcd.io/etcd/tests/v3/robustness/model"
	"go.etcd.io/etcd/tests/v3/robustness/report"
)

// narrow settles the puts of unknown outcome by the changes, since each doubles the model's search.
// It only picks one of the outcomes that the model would allow, so it can hide no violation.
func (r *recording) narrow(reports []report.ClientReport) []report.ClientReport {
	revisions := map[model.PutOptions]int64{}
	for i, change := range r.changes {
		for _, put := range putsOf(change.Txn.OperationsOnSuccess) {
			revisions[put] = int64(i) + 2
		}
	}
	reports = slices.Clone(reports)
	for i, c := range reports {
		var calls []porcupine.Operation
		for _, call := range c.KeyValue {
			txn := call.Input.(model.EtcdRequest).Txn
			if call.Output.(model.MaybeEtcdResponse).Error != "" && txn != nil && onlyReads(txn.OperationsOnFailure) {
				if puts := putsOf(txn.OperationsOnSuccess); len(puts) > 0 && revisions[puts[0]] == 0 {
					continue
				} else if len(puts) > 0 {
					call.Output, call.Return = model.MaybeEtcdResponse{Persisted: true, PersistedRevision: revisions[puts[0]]}, math.MaxInt64
				}
			}
			calls = append(calls, call)
		}
		reports[i].KeyValue = calls
	}
	return reports
}

// putsOf keeps only keys and values. The suite never puts one value twice.
func putsOf(ops []model.EtcdOperation) (puts []model.PutOptions) {
	for _, op := range ops {
		if op.Type == model.PutOperation {
			puts = append(puts, model.PutOptions{Key: op.Put.Key, Value: op.Put.Value})
		}
	}
	return puts
}

func onlyReads(ops []model.EtcdOperation) bool {
	return !slices.ContainsFunc(ops, func(op model.EtcdOperation) bool { return op.Type != model.RangeOperation })
}
