"""Scripts of the three sizes that speech is timed on."""

FIVE_WORDS = "The meeting starts at nine."
SIXTY_WORDS = (
    "Good evening, everyone. The game starts at eight tonight, so please be in the voice channel a few "
    "minutes early. Bring enough food for a long fight, and check your equipment before we leave. If you "
    "cannot come, tell one of the leaders, and we will find someone else. Next week we are going to try the "
    "northern castle again."
)
TWO_THOUSAND_CHARACTERS = (
    "The old railway followed the river for most of its length, and the people who lived beside it set their "
    "clocks by the morning train. It carried milk, letters and children on their way to school. In winter, "
    "when the road was closed by snow, it was the only way to reach the town. Nobody thought that it would "
    "ever stop. Then a new bridge was built, the buses began to run every hour, and one summer the last "
    "train went by with flowers tied to its doors. For twenty years the track lay under long grass. The "
    "station became a shop, then a house, and finally an empty building with a tree growing through the "
    "roof. It was a retired teacher who first suggested turning the line into a path. She walked the whole "
    "distance with a notebook, counted the broken fences, and wrote to every farmer along the way. Most of "
    "them said no. She wrote again the following spring, and this time she brought a cake. The work took six "
    "years and was done almost entirely on weekends. Volunteers cleared the tunnels, repaired the bridges "
    "and carried away more than a thousand bags of rubbish. A local company gave them stone, and the school "
    "painted the signs. Today you can ride a bicycle from the mountains to the sea without meeting a single "
    "car. The journey takes about four hours, or a whole day if you stop to swim. There is a small museum in "
    "the waiting room, where visitors can see the original tickets and listen to recordings of the people "
    "who used them. The tree is still there, because nobody had the heart to cut it down. On the first "
    "Sunday of each month the volunteers meet for breakfast, argue about what should be done next, and then "
    "go out and do it. They are now looking for someone who knows how to repair a clock. If that sounds like "
    "you, come and say hello. You will be given a cup of tea, a pair of gloves and far more advice than you "
    "asked for. The teacher is ninety now, and she still walks the first mile every morning, whatever the "
    "weather may happen to be that day. You are welcome to go with her."
)
SCRIPTS = {"5 words": FIVE_WORDS, "60 words": SIXTY_WORDS, "2,000 characters": TWO_THOUSAND_CHARACTERS}
