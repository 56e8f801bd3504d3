"""Properties of source resolution, over any mix of owners, providers and sources."""

from hypothesis import given, settings
from hypothesis import strategies as st

from bot.generation.request import VoiceRequest
from bot.generation.sources import DEFAULT_VOICE, persona_sources, plan
from bot.place import Person, Place
from bot.speech.contracts import Endpoint, Slot, SourceKind
from bot.targets.target import Scope, Target, builtin
from db.personas import Persona

DESIGN, CLONE, STOCK = SourceKind.DESIGN, SourceKind.CLONE, SourceKind.STOCK
SPEAKS = {
    Slot.VOICE_DESIGN: {"tts-clone": DESIGN, "openrouter": DESIGN, "gemini": DESIGN, "vertex": DESIGN},
    Slot.VOICE_CLONE: {"tts-clone": CLONE, "openrouter": CLONE, "elevenlabs": STOCK, "openai-speech": STOCK},
}
TYPED_ADDRESS = ("tts-clone", "openai-speech")
VOICES = st.sampled_from([None, "builtin:john", "elevenlabs:v1", "openai-speech:af_heart"])


@st.composite
def orders(draw):
    targets = []
    for scope in (Scope.PERSONAL, Scope.SERVER, Scope.INSTANCE):
        for slot, providers in SPEAKS.items():
            if provider := draw(st.none() | st.sampled_from(list(providers))):
                url = "https://speech.example" if provider in TYPED_ADDRESS else None
                targets.append(Target(scope, slot, Endpoint(provider, url)))
    return targets + [builtin(Slot.VOICE_CLONE)] * draw(st.booleans())


PERSONAS = st.builds(
    Persona,
    *map(st.just, (1, 1, "Ada", "ada")),
    description=st.sampled_from([None, "Saved"]),
    sample_id=st.sampled_from([None, 7]),
    stock_voice=VOICES,
    first_source=st.sampled_from(list(SourceKind)),
    prompt=st.none(),
)
REQUESTS = st.builds(
    lambda **given: VoiceRequest(place=Place(channel_id=1), person=Person(id=1), **given),
    sample_id=st.sampled_from([None, 0, 3]),
    description=st.sampled_from([None, "Typed"]),
    voice=VOICES,
)
thorough = settings(max_examples=300)


def can_speak(target, source, as_persona):
    provider = target.endpoint.provider
    if as_persona and target.scope is Scope.PERSONAL and provider in TYPED_ADDRESS:
        return False
    right_provider = source.voice is None or source.voice.startswith(f"{provider}:")
    return SPEAKS[target.slot].get(provider, STOCK) is source.kind and right_provider


def planned(targets, casting):
    return plan(targets, casting.sources, explicit=casting.explicit, as_persona=casting.as_persona)


@thorough
@given(orders(), REQUESTS, st.none() | PERSONAS)
def test_every_plan_is_speakable_in_owner_order_and_never_sinks_to_a_stock_voice(targets, request, persona):
    steps = planned(targets, request.casting(persona))

    assert all(step.target in targets and can_speak(step.target, step.source, bool(persona)) for step in steps)
    ranks = [list(Scope).index(step.target.scope) for step in steps]
    assert ranks == sorted(set(ranks))
    is_stock = [step.source.kind is STOCK for step in steps]
    assert is_stock == sorted(is_stock, reverse=True)


@thorough
@given(orders(), REQUESTS.filter(lambda request: request.own_sources), st.none() | PERSONAS)
def test_what_was_given_outright_goes_upload_description_voice_and_stays_fixed(targets, request, persona):
    steps = planned(targets, request.casting(persona))

    given_in_order = sorted(request.own_sources, key=lambda source: [CLONE, DESIGN, STOCK].index(source.kind))
    usable = [source for source in given_in_order if any(can_speak(each, source, bool(persona)) for each in targets)]
    assert [step.source for step in steps[:1]] == usable[:1]
    for step in steps:
        assert step.source == usable[0] or (usable[0].kind is STOCK and step.source == DEFAULT_VOICE)
    if usable and usable[0].kind is not STOCK:
        assert [step.target for step in steps] == [
            each for each in targets if can_speak(each, usable[0], bool(persona))
        ]


@thorough
@given(orders(), PERSONAS)
def test_the_first_able_owner_speaks_the_personas_best_source_and_the_default_is_the_last_resort(targets, persona):
    sources = persona_sources(persona)
    steps = plan(targets, sources, explicit=False, as_persona=True)

    pairs = [(target, source) for source in sources for target in targets if can_speak(target, source, True)]
    if persona.first_source is STOCK and persona.stock_voice == "builtin:john" and targets and targets[-1].is_builtin:
        assert [(step.target, step.source.voice) for step in steps] == [(targets[-1], "builtin:john")]
    elif pairs:
        first_owner = min((target.scope for target, _ in pairs), key=list(Scope).index)
        offered = {source.kind for target, source in pairs if target.scope is first_owner}
        best = next(kind for kind in (persona.first_source, DESIGN, CLONE, STOCK) if kind in offered)
        assert (steps[0].target.scope, steps[0].source.kind, steps[0].source.persona_id) == (first_owner, best, 1)
    else:
        assert [step.target for step in steps] == [each for each in targets if can_speak(each, DEFAULT_VOICE, True)]


@given(REQUESTS, PERSONAS)
def test_a_choice_in_the_form_leaves_that_source_alone(request, persona):
    for source in [*request.own_sources, *persona_sources(persona)]:
        casting = request.narrowed_to(source).casting(persona)
        assert casting.explicit and list(casting.sources) == [source]
