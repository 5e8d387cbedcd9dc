"""Construction of state sequences from events, spells or wide tables, and their descriptive statistics."""

# Lazy, so that importing a light submodule such as `formatting` does not load numba.
lazy from paronym.sequences.alignment import align
lazy from paronym.sequences.description import describe, indicators
lazy from paronym.sequences.life_simulation import simulate_lives
lazy from paronym.sequences.sampling import sample
lazy from paronym.sequences.spells import from_spells
lazy from paronym.sequences.substitution_costs import costs
lazy from paronym.sequences.summaries import mean_time, modal, state_shares, transition_rates
lazy from paronym.sequences.trip_simulation import simulate_trips
lazy from paronym.sequences.wide import from_wide

__all__ = [
    "align",
    "costs",
    "describe",
    "from_spells",
    "from_wide",
    "indicators",
    "mean_time",
    "modal",
    "sample",
    "simulate_lives",
    "simulate_trips",
    "state_shares",
    "transition_rates",
]
