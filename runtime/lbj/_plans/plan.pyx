"""Running a compiled expression, for one object or for a run of them. Each distinct word's ids are found once."""

cimport cython

from lbj._features.batches cimport RowBatch
from lbj._features.extractor cimport Compiled
from lbj._features.lexicon cimport Lexicon
from lbj._features.sink cimport Sink
from lbj._packages.calls cimport Call, this_call
from lbj._plans.linked cimport Linked
from lbj._plans.runs cimport Run, add_ready_vectors
from lbj._plans.words cimport Memo

from lbj._blame import raise_in
from lbj._errors import LbjError
from lbj._plans import linking, vectors


@cython.final
cdef class Plan(Compiled):
    """`describe` gives the expression. It is called at the first use, since it may name what is declared later."""

    cdef object instance, describe, described
    cdef Linked linked

    def __init__(self, package, describe):
        self.instance, self.describe = package.origin.instance, describe

    @property
    def expression(self):
        if self.described is None:
            self.described = self.describe()
        return self.described

    cdef inline Linked link(self):
        if self.linked is None:
            self.linked = Linked(linking.link(self.expression))
        return self.linked

    @property
    def batch_size(self):
        try:
            return self.link().batch_size
        except LbjError as error:
            raise_in(self.describe, error)

    def ahead(self, items, name):
        return vectors.ahead(self.link().needs, items, self.batch_size, name)

    def __call__(self, item, Sink sink not None, /):
        try:
            self.link().whole.run(item, sink)
        except LbjError as error:
            raise_in(self.describe, error)

    cdef int gather(self, object item, Sink sink, Lexicon lexicon, bint grow) except -1:
        try:
            return self.gather_with_memo(item, sink, lexicon, grow)
        except LbjError as error:
            raise_in(self.describe, error)

    cdef inline int gather_with_memo(self, object item, Sink sink, Lexicon lexicon, bint grow) except -1:
        cdef Linked linked = self.link()
        if linked.has_rest:
            linked.rest.run(item, sink)
        return linked.gather(item, sink, lexicon, grow, self.memo_for(lexicon, grow)) if linked.columns else 0

    cdef Memo memo_for(self, Lexicon lexicon, bint grow):
        cdef Linked linked = self.linked
        stamp = self.instance.memos().stamp if linked.has_cached else None
        cdef Memo memo = <Memo> lexicon.memo
        if (memo is None or memo.plan is not linked or memo.stamp is not stamp or memo.is_full()
                or (memo.lexicon_size >= 0 and (grow or memo.lexicon_size != lexicon.count))):
            memo = lexicon.memo = linked.new_memo(lexicon, stamp)
        if not grow:
            memo.lexicon_size = lexicon.count
        return memo

    cdef Py_ssize_t gather_run(self, list items, Py_ssize_t start, RowBatch batch, Lexicon lexicon, object blaming) except -1:
        # The extractor has asked for the batch size, so the expression is linked.
        if self.linked.is_one_vector:
            return add_ready_vectors(self.linked.needs[0], items, start, batch)
        if not self.linked.takes_runs:
            return 0
        cdef Run run = Run(self.linked, items)
        cdef Py_ssize_t done = start
        while done < len(items) and self.linked.takes_runs and self.add_run(run, done, batch, lexicon, blaming):
            done += run.done
        return done - start

    cdef bint add_run(self, Run run, Py_ssize_t start, RowBatch batch, Lexicon lexicon, object blaming) except -1:
        cdef Linked linked = self.linked
        cdef Call call = this_call() if linked.has_cached else None
        cdef Py_ssize_t reads = 0 if call is None else call.unsteady_reads
        run.memo = self.memo_for(lexicon, False)
        try:
            run.read(start)
            if linked.coded:
                run.compose(lexicon)
        except Exception:
            # Taken one by one, the object at fault is named, and one whose value is never used does no harm.
            return False
        run.recall_spans()
        try:
            try:
                run.sense()
            except LbjError as error:
                raise_in(self.describe, error)
        except Exception as error:
            blaming(error, start + run.done)
            raise
        if run.sink.count:
            lexicon.look_up(run.sink, False)
        run.sink.entry_count = 0
        run.finish(batch, call is None or call.unsteady_reads == reads)
        return True
