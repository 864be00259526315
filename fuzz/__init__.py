"""Coverage-guided fuzzing of idsd's own parsers.

    make fuzz FUZZ='--seconds 60 --target content'
    make fuzz FUZZ='--target flows --replay build/fuzz/faults/flows-crash-HASH'

The built package is copied to build/fuzz/tree, and its parsers are compiled again there with
AddressSanitizer, array bounds checks and coverage counters. targets.py says what each target
reaches. seeds.py builds the first inputs, which `make test` also runs, and what the fuzzer adds
stays in build/fuzz/corpus. Runs that overlap each need a --folder of their own, since a start
rewrites the modules in the tree.

A fault is a sanitizer report, an exception other than a one-line IdsdError, an input that takes
20 s or 2 GB, or a broken invariant in targets.py. The command then exits 1, and saves the input in
build/fuzz/faults. Fix the cause, and add the case to the tests of that stage.

Inputs have at most 8,192 bytes, so the limits on larger blocks and lines are left to the tests.
One fault escapes both checkers: copying a whole struct to just past the end of an array inside
another struct.
"""
