"""The numbers that decide what is found. Sizes are in units of the object's own, unless they say pixels."""

# Looking

# The proposer's pyramid runs from half the example's size to nearly three times it, in steps of √2. Each
# level also finds what lies within a third of an octave of it.
SMALLEST_SIZE, LARGEST_SIZE = 0.5, 2.83
# No level looks for things smaller than this many pixels: they have no shape.
FEWEST_PIXELS = 7.5
# An ellipse longer than this, as half the logarithm of its aspect, is squeezed to fit the round window.
MOST_ELONGATION = 0.45
# Examples that exceed it by this much are looked at twice more.
LONG = 0.25
# A detection must have this share of its box within the picture.
LEAST_VISIBLE = 0.05
# The proposer passes on this share of the training positions, and always those above this logit.
PROPOSED_SHARE, ALWAYS_PROPOSED = 0.02, -2.0
# A candidate below this logit gets no further look; after the last, one below the second is dropped.
HOPELESS, HOPELESS_AT_LAST = -4.5, -7.0
# Candidates are thinned gently, since the next look may prefer another. Detections may touch, but not nest.
CANDIDATE_OVERLAP, DETECTION_OVERLAP, DETECTION_INSIDE = 0.6, 0.4, 0.7
# Boxes of two classes compete only if they are much the same box: a nucleus may lie inside a cell.
CLASS_OVERLAP = 0.5

# Scoring: these are added to the network's logit

# For each factor of e by which a candidate's covariance is further from the examples' than is usual. Checked
# pictures show the network the look-alikes, so it then needs less help.
DISTANCE_WEIGHT, CHECKED_DISTANCE_WEIGHT = 6.0, 2.0
# The distance is multiplied by e to the power of this, times how far the layouts' cosine is below the usual.
LAYOUT_WEIGHT, USUAL_COSINE = 1.5, 0.4
# The usual distance is that of the better detections. It is limited outright, and by that of the fifth
# nearest, so that a crowd of other things does not become the norm beside a few exact likenesses.
MOST_USUAL_DISTANCE, USUAL_BEYOND_NEAREST = 4.5, (0.3, 2.0)
# How far the size in octaves, and the elongation, spread beyond what the examples show.
SPREADS = (0.5, 0.25)
# Beyond this much, an odd size or aspect counts for less and less, so that it alone rules nothing out.
ODDNESS_EASING = 2.0
# But a thing under this share of the smallest size that is looked for loses this much more for each octave.
# The judge can follow a platelet down from a white cell's window.
TOO_SMALL, TOO_SMALL_WEIGHT = 0.7, 15.0
# For each unit of cosine between a candidate's tokens and the examples', with `semantic`. The ridge leaves
# only the strongest directions of the background's tokens to be whitened.
TOKEN_WEIGHT, TOKEN_RIDGE = 10.0, 0.02

# Altering the examples

# Standard deviations of a view's shift and of the logarithm of its zoom: nearly centred, or well off.
NEAR_SHIFT, NEAR_ZOOM, FAR_SHIFT, FAR_ZOOM = 0.07, 0.1, 0.27, 0.36
STRETCH, FAR_LENGTH = 0.075, 0.6
# Of contrast in octaves, and of brightness and colour on the logarithmic scale.
CONTRAST, BRIGHTNESS, TINT = 0.35, 0.15, 0.03
# The share of views put on another background, so that the surroundings are not taken for the object.
PASTED_SHARE = 0.4
# The share given other colours. A red car then finds grey ones, and the distance still ranks red first.
RECOLOURED_SHARE = 0.25

# Training

# Training looks at no more pictures, or tiles of them, than hold this many positions.
TRAINING_POSITIONS, CHECKED_POSITIONS, DRAFT_POSITIONS = 500_000, 1_200_000, 20_000
MOST_TRAINING_TILES, MOST_EXAMPLES = 16, 200
VIEWS, BACKGROUND_WINDOWS = 600, 1500
PROPOSER_STEPS, JUDGE_STEPS, ROUND_STEPS = 200, 120, 60
# Each round adopts at least this many of the best detections as further examples, and at least this share of
# the sure ones. Adopting more drifts towards whatever is common.
ADOPTED = ((4, 1 / 6), (10, 1 / 3), (24, 1 / 2))
# For adoption, a score loses this much for each factor of e in its rank on its own tile. Otherwise all would
# come from the pictures most like the example's, and other light and other sizes would never be learned.
CROWDING = 4.0
# With checked pictures there is more to learn and less risk, so rounds are this many times as large.
CHECKED_EFFORT = 3
# Candidates are learned as background only if more than this share of them seem to be.
CLUTTER = 0.65
# Fewer counterexamples than this count for little: one may be only a doubled or badly placed box.
FEW_COUNTEREXAMPLES = 3
# Unlabelled candidates count as background only beyond this many times the first estimate of the count.
DOUBTFUL = 2.0

# The threshold

# It is drawn towards this score, this strongly. Clutter pushes it up from there.
USUAL_THRESHOLD, USUAL_CHECKED_THRESHOLD = (-6.0, 0.02), (-4.0, 0.02)
# This much more score multiplies the odds of a confidence by e.
SCORE_PER_LOGIT = 2.0

# Textures and photographs

# A box is on a texture if the product of two distances is below this: to the boxes beside it, and to itself
# shifted. Most textures give 2 to 7; cells in a crowd give 10 and more.
TEXTURE_CHANGE = 8.5
# The second must also be below this. A cell in a dense crowd is like the boxes beside it, but has a centre.
TEXTURE_SHIFT = 2.5
# More of that texture lies within this many times the distance of the boxes beside it.
TEXTURE_REACH = 1.4
# An object is grown from a peak of token likeness down to this share of it. This much of the likeness is to
# the peak itself, which keeps a neighbour out.
GROWN_LEVEL, OWN_LIKENESS = 0.6, 0.4
# A token at an object's edge is like the object, so a grown box is trimmed by this much of one.
TOKEN_BLEED = 0.2
# Objects are grown from tokens if they span enough of them, unless the window detector's best detections are
# within this distance of the examples, or their tokens are at least this alike.
FEWEST_TOKENS_ACROSS, LIKE_IN_LOOKS, LIKE_IN_KIND = 2, 3.0, 0.56
# A grown object is kept from this likeness up.
GROWN_THRESHOLD = 0.3
