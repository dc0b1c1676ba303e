"""The tuned constants of diarisation, chosen on conversations of the validation speakers.

Lengths are in steps of 64 ms, unless a name says seconds.
"""

# Speech and overlap
FAINTEST_SPEECH = 1e-4  # as a share of the power of loud speech
SURE_SPEECH, SURE_SPEECH_SHARE = 0.95, 0.2  # real speech has this share of its steps above this probability
DRY_ROOM_OVERLAP = 0.15  # the median probability of overlap without echoes
OVERLAP_BIAS = 1.5  # a factor on the odds, since the network was trained on more overlap than is usual
MOSTLY_OVERLAP = 0.62  # the mean probability of overlap above which there are too few clear turns to go by

# Local speakers
LOCAL_PRIOR = 4.0
EXCLUSION = 0.7

# Channels
DIRECTION_SCALE = 2.0
FAR_APART = 0.5
FAINT_SPEECH = 0.03
MOST_BLEED = 0.2
BLEED_MARGIN = 4.0

# Clustering
SEGMENT, SEGMENT_HOP = 20, 6  # the segments that are clustered first
SPARE_CLUSTERS = 2  # beyond the number of speakers
FIXED_TURN_WEIGHT = 3.0
COSINE_SCALE = 5.0  # turns the similarity of a step and a cluster into a log likelihood
SWITCH_IN_SPEECH, SWITCH_ELSEWHERE = 0.015, 0.15  # the probability of drawing the speaker anew at a step
EVIDENCE_WEIGHTS, EVIDENCE_BIAS = (10.6, 12, 2.2, 2.7), -9.9
FULL_SIZE_SECONDS = 40
LARGE_SECONDS = 10
SURE_ODDS = 1.0

# Resegmentation
LDA_SCALE, LDA_SHRINKAGE, LDA_FLOOR = 0.45, 0.2, -3.0  # the floor is on a step's log likelihood ratio

# Turns
LONGEST_PAUSE = 8  # inside one turn
SHORTEST_TURN = 3
OVERLAP_CONTEXT = 40  # in which the second speaker of an overlap is looked for
LEAST_SPEECH_SECONDS = 0.3
SHORT_CLIP_SECONDS, LEAST_ALONE_SECONDS = 12, 1.5  # in a short clip, each speaker must be alone for this long
FULL_COVERAGE = 0.85  # the share of the speech from which fixed turns are taken to name everybody
