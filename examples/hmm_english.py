"""A hidden Markov model with two states discovers vowels and consonants in English (Cave and Neuwirth; Stamp).

It is given only the first 50,000 characters of the Brown corpus, as 27 symbols, and is trained three ways. A last,
tiny problem shows the Lagrangian method, whose rows are free to sum to anything until their multipliers pull them in.
"""

import gzip
import re
from string import ascii_lowercase

import numpy as np
from lesson import Lesson

from rushlight.hmm import HMM

ALPHABET = ascii_lowercase + " "

lesson = Lesson(__doc__)
lesson.add_argument("file", nargs="?", help="any English text, plain or gzipped")
options = lesson.start()
length, iterations = (4000, 100) if options.quick else (50_000, 300)

path = lesson.data("brown/brown.txt.gz", options.file)
with lesson.reading(), (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="latin-1") as file:
    text = re.sub("[^a-z]+", " ", file.read(10 * length).lower())[:length]
if len(text) < 100:
    lesson.error(f"{path} has only {len(text)} letters and spaces")
symbols = np.array([ALPHABET.index(letter) for letter in text])

# A new model tries eight starts side by side and keeps the best, since about half of them stick near -141,500.
baum_welch = HMM(2, 27, seed=options.seed).fit(symbols, iterations=iterations)
gradient = HMM(2, 27, seed=options.seed).fit(symbols, "gradient", iterations, tau=2.5, rho=12)
online = HMM(2, 27, seed=options.seed)
for piece in np.array_split(symbols, 10):
    online.partial_fit(piece, iterations, tau=2.5, rho=12)

emission = baum_welch.emission.numpy()
vowel = emission[:, ALPHABET.index("e")].argmax()
vowels = "".join(letter for letter, state in zip(ALPHABET, emission.argmax(0)) if state == vowel)
print(f"One state prefers {vowels!r}, and the other all the rest:")
print(text[:100])
print("".join("^" if state == vowel else " " for state in baum_welch.decode(symbols)[:100].tolist()))

scores = {"baum_welch": baum_welch.score(symbols), "gradient": gradient.score(symbols), "online": online.score(symbols)}
for name, score in scores.items():
    print(f"{name:>10}: log P = {score:,.1f}")
print("  hmmlearn: log P = -137,209.4, on the Brown corpus without --quick")

tiny = [1, 0, 2]
saddle = HMM(2, 3, seed=options.seed).fit(tiny, "lagrangian", restarts=1)
reference = HMM(2, 3, seed=options.seed).fit(tiny, restarts=1)
row_error = saddle.history["row_error"]
print(f"For O = {tiny}, the Lagrangian method reaches log P = {saddle.score(tiny):.4f} with rows within")
print(f"{row_error[-1]:.0e} of 1, and Baum-Welch from the same start reaches {reference.score(tiny):.4f}")

with lesson.plot(1, 3, width_ratios=[1.5, 1, 1], panel=(3.8, 3.0)) as (letters, climb, rows):
    letters.bar(np.arange(27) - 0.2, emission[vowel], 0.4, label="one state")
    letters.bar(np.arange(27) + 0.2, emission[1 - vowel], 0.4, label="the other")
    letters.set_xticks(range(27), ALPHABET.replace(" ", "_"))
    letters.set(title="What each state emits", ylabel="probability")
    letters.legend()
    climb.plot(np.array(baum_welch.history["log_likelihood"][1:]) / len(text), label="Baum-Welch")
    climb.plot(np.array(gradient.history["log_likelihood"][1:]) / len(text), label="gradient")
    climb.set(title="Training on English", xlabel="iteration", ylabel="log-likelihood per symbol")
    climb.legend()
    rows.semilogy(row_error)
    rows.set(title="The Lagrangian method on (1, 0, 2)", xlabel="iteration", ylabel="largest |row sum - 1|")

lesson.finish(
    vowels=vowels, **scores, lagrangian=saddle.score(tiny), lagrangian_baum_welch=reference.score(tiny),
    row_error=row_error[-1],
)  # fmt: skip
