"""An interceptor that has a model of the speaker's choices, and inverts it by Bayes' rule.

A cracker takes a clue to depend on its own keyword alone. But a speaker picks among many words, given all four
keywords and the past clues, so the words that it did not pick are evidence too. This one samples from

    P(keywords, code | clues) ∝ product over all clues of P(clue | keywords, code, the other clues so far)

This product is a pseudo-likelihood, since each clue is given the rest of its turn. The sampler raises it to a power
below 1, and is not exact: it rejects a proposal early if that is very unlikely to be accepted.
`dwenv.training.cracker.cloning` fits the model, by behaviour cloning.
"""
