"""How a live model is doing, from its logged answers: drift, outcomes and live accuracy."""
