/* Gathers gcov's counters into whole pages, for counters.c to map. It needs -fdata-sections. */
SECTIONS
{
    .coverage_counters ALIGN(CONSTANT(MAXPAGESIZE)) (NOLOAD) :
    {
        coverage_counters_start = .;
        *(.bss.__gcov0.*)
        . = ALIGN(CONSTANT(MAXPAGESIZE));
        coverage_counters_end = .;
    }
}
INSERT BEFORE .bss;
