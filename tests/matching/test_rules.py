"""What the rules decide, whatever the verifier thinks and however low the strictness."""

import pytest

from partcache import Request
from partcache._matching import Matcher

REJECTED = {
    "verbatim_text": [
        ("Make this more formal - gonna be late", "Make this more formal - going to be late"),
        ("Is this sentence right? I could of gone.", "Is this sentence right? I could have gone."),
        ("Convert hello world to Morse code", "Convert hello, world to Morse code"),
        ("Base64 of admin", "Base64 of Admin"),
        ("Make an acronym from customer care", "Make an acronym from client care"),
        ("Print a sign that says kitchen closed", "Print a sign that says kitchen shut"),
        ("Create a folder called trip photos", "Create a folder called trip pictures"),
        ("Rename the channel to team chat", "Rename the channel to team talk"),
        ("Translate to Czech: the shop is closed", "Translate to Czech: the store is closed"),
        ("Translate to Czech: thank you", "Translate to Czech: thanks"),
        ("Translate to Czech: Sit down, please", "Translate to Czech: Sit down"),
        ("translate big house into Czech", "translate large house into Czech"),
        ('Translate he said "no" to her', 'Translate he told her "no"'),
        ("How do you say I am happy in Czech?", "How do you say I'm glad in Czech?"),
        ("Fix the grammar: he dont know", "Fix the grammar: he don't know"),
        ("Correct this: a , b", "Correct this: a, b"),
        ("Proofread this\nI recieved it", "Proofread this\nI received it"),
        ("I has a cat. Please fix the grammar.", "I have a cat. Please fix the grammar."),
        ("How many letters are in acommodate?", "How many letters are in accommodate?"),
        ("how many r's in rasberry", "how many r's in raspberry"),
        ("Reverse the string Hello", "Reverse the string hello"),
        ("base64 encode hello world", "base64 encode Hello World"),
        ("Sort these words: pear, fig", "Sort these words: pears, figs"),
        ("Make this friendlier: Pay up.", "Make this friendlier: Pay up!"),
        ("Sentiment: the film was good", "Sentiment: the movie was good"),
        ("Pig Latin: good evening", "Pig Latin: Good evening"),
        ("What rhymes with sofa?", "What rhymes with couch?"),
        ("What is big in French?", "What is large in French?"),
        ("What's the Dutch for couch?", "What's the Dutch for sofa?"),
        ("hello, how are you in spanish", "how are you in spanish"),
        ("Is definately a word?", "Is definitely a word?"),
        ("How long is the word elephnt?", "How long is the word elephant?"),
        ("my username is sunshne, unlock it", "my username is sunshine, unlock it"),
        ("What does big mean?", "What does large mean?"),
        ("What does max(a, b) return?", "What does max(b, a) return?"),
        (
            "What does this print?\nfor x in xs:\n    f(x)\n    g(x)",
            "What does this print?\nfor x in xs:\n    f(x)\ng(x)",
        ),
        ("Explain\n```\nif a:\n  b\n  c\n```", "Explain\n```\nif a:\n  b\nc\n```"),
        ("Is it valid?\na:\n  b: x\n  c: y", "Is it valid?\na:\n  b: x\nc: y"),
    ],
    "symbols": [
        ("What does 👍 mean here?", "What does 👎 mean here?"),
        ("Is ™ allowed in a name?", "Is ® allowed in a name?"),
        ("No, cancel it", "No cancel it"),
        ("How do I type ^ on a Mac?", "How do I type ~ on a Mac?"),
        ("cats and (dogs or fish)", "(cats and dogs) or fish"),
    ],
    "letter_case": [
        ("Do you ship to US?", "Do you ship to us?"),
        ("Who maintains IT?", "Who maintains it?"),
        ("How big is a mW?", "How big is a MW?"),
        ("What is a Gb?", "What is a GB?"),
        ("Is Co toxic?", "Is CO toxic?"),
        ("Where can I buy Polish books?", "Where can I buy polish books?"),
    ],
    "negation": [
        ("Which seats are reserved?", "Which seats aren't reserved?"),
        ("Rooms with a balcony", "Rooms without a balcony"),
        ("Show members who have paid", "Show members who have never paid"),
        ("Renew my permit", "dont renew my permit"),
    ],
    "opposite": [
        ("I was overpaid, what now?", "I was underpaid, what now?"),
        ("How do I enable backups?", "How can I disable backups?"),
        ("How do I lock the door?", "How do I unlock the door?"),
        ("Signs of hypothermia", "Signs of hyperthermia"),
        ("Can I eat before the scan?", "Can I eat after the scan?"),
        ("What is the minimum bid?", "What's the highest bid?"),
        ("How do I resign?", "How do I re-sign?"),
    ],
    "question_word": [
        ("Can I cancel my order?", "Please cancel my order"),
        ("Should we restart the router?", "Restart the router"),
        ("When is the launch?", "Where is the launch?"),
        ("How much is the tour?", "How long is the tour?"),
        ("What is an IBAN?", "What's my IBAN?"),
    ],
    "answer_form": [
        ("Explain tides", "Explain tides briefly"),
        ("Explain tides in detail", "Explain tides in simple terms"),
        ("List the planets", "List the planets as a table"),
        ("list the planets as json", "list the planets as yaml"),
    ],
    "added_clause": [
        ("Can I cancel?", "Can I cancel? I have already used half of the sessions."),
    ],
    "identifier_order": [
        ("Tickets for 2 adults and 3 kids", "Tickets for 3 adults and 2 kids"),
        ("Tickets for 2 adults and 3 kids", "Tickets for 2 kids and 3 adults"),
        ("What is 9 - 4?", "What is 4 - 9?"),
        ("What is 2 + 3 * 4?", "What is 2 * 3 + 4?"),
        ("Move it from room 12 to room 14", "Move it to room 12 from room 14"),
        ("Upgrade from v1.2 to v1.4", "Upgrade from v1.4 to v1.2"),
        ("Rows where age > 30 and rank < 5", "Rows where age < 30 and rank > 5"),
    ],
    "swapped_roles": [
        ("Ferries from Dover to Calais", "Ferries to Dover from Calais"),
        ("I left Leeds in May to work in York", "I left York in May to take a job in Leeds"),
        ("Convert kg to lb", "Convert lb to kg"),
        ("Order tea for Ann and juice for Bo", "Get juice for Ann and tea for Bo"),
        ("Is New York on top and Rome below?", "Is Rome on top and New York below?"),
        ("Does the owner pay the agent?", "Does the agent pay the owner?"),
        ("Is red wine older than dark rum?", "Is dark rum older than red wine?"),
    ],
    "name": [
        ("Do you deliver to Slovakia?", "Do you deliver to Slovenia?"),
        ("Do you deliver to Niger?", "Do you deliver to Nigeria?"),
        ("Do you deliver to Austria?", "Do you deliver to Australia?"),
        ("Call J. Okafor", "Call K. Okafor"),
        ("Is Julia in?", "Is Julian in?"),
        ("What is in plan A?", "What is in plan B?"),
        ("foods with vitamin c", "foods with vitamin d"),
    ],
}

NEEDS_THE_VOCABULARY = [
    ("is daniel in the office", "is danial in the office"),
    ("weather in stockport", "weather in southport"),
    ("explain tides", "explain tides in swedish"),
    ("List the museums", "List the museums in Lisbon"),
]

LEFT_TO_THE_VERIFIER = [
    ("Who was the youngest US president?", "Who was the youngest American president?"),
    ("Who is the Dutch king?", "Who is the king of the Netherlands?"),
    ("Ferries from Dover to Calais", "Ferries to Calais from Dover"),
    ("Move it from room 12 to room 14", "Move it to room 14 from room 12"),
    ("Tickets for 2 adults and 3 kids", "Tickets for 3 kids and 2 adults"),
    ("The difference between 301 and 302", "The difference between 302 and 301"),
    ("Switch from a fixed rate to a floating rate", "Switch to a floating rate from a fixed rate"),
    ("Compare Rust with Zig", "Compare Zig with Rust"),
    ("Can I pay in cash or in vouchers?", "Can I pay in vouchers or in cash?"),
    ("Create a folder called drafts", "Can you make a new folder named drafts?"),
    ("How do I convert bytes to hex in Go?", "How can I turn bytes into hex in Go?"),
    ("Do you stock tea or coffee?", "Do you stock coffee or tea?"),
    ("I forgot my PIN", "I can't remember my PIN"),
    ("Which bills are unpaid?", "Which bills are not paid?"),
    ("How long does shipping take?", "How much time does delivery take?"),
    ("Do you ship to the UK?", "Do you ship to the United Kingdom?"),
    ("What is the Estonian flag?", "What is Estonia's flag?"),
    ("Translate to Czech: Good night.", "Please translate this into Czech: Good night."),
    ("Count the users who left", "How many users left?"),
    ("How do I translate a page in Chrome?", "How can I translate pages in Chrome?"),
]

SAME_WORDS = [
    ("Hi there, where's the exit? Thanks!", "where is the exit"),
    ("Could you please tell me how to pay? Thanks so much for your help!", "How to pay?"),
    ("WHERE IS THE EXIT", "Where is the exit?"),
    ("Please resend my code", "Resend my code, please."),
    ("I cannot check-in", "i cant check in"),
    ("Is it open on 5 March 2024?", "is it open on 2024-03-05"),
    ("A table for five at 2pm", "a table for 5 at 2 PM"),
    ("Where is order #4411?", "where is order 4411"),
    ("Is there a TV & a desk?", "is there a tv and a desk"),
]

TYPOS = [
    ("Where is my reciept?", "Where is my receipt?"),
    ("How do I cancel my subscripton?", "How do I cancel my subscription?"),
    ("Is the resturant open?", "Is the restaurant open?"),
    ("Can I move the apointmnet?", "Can I move the appointment?"),
    ("Hwo do I pay?", "How do I pay?"),
]

NOT_TYPOS = [
    ("Where is the desert menu?", "Where is the dessert menu?"),
    ("What is hip adduction?", "What is hip abduction?"),
    ("Is this a typical case?", "Is this atypical case?"),
    ("Send it to Marten", "Send it to Martin"),
    ("What is astrometry?", "What is astronomy?"),
    ("What does apposition mean?", "What does opposition mean?"),
]


@pytest.fixture(scope="module")
def credulous():
    return Matcher(lambda asked, stored: 1.0)


@pytest.mark.parametrize(
    ("reason", "a", "b"), [(reason, *pair) for reason, pairs in REJECTED.items() for pair in pairs]
)
def test_a_rule_rejects_for_any_verifier(credulous, matcher, reason, a, b):
    for judge in (credulous.judge, matcher.judge):
        for asked, stored in ((a, b), (b, a)):
            verdict = judge(asked, stored, 1.0, 0.0)
            assert (verdict.accepted, verdict.reason, verdict.confidence) == (False, reason, 0.0)


@pytest.mark.parametrize(("a", "b"), NEEDS_THE_VOCABULARY)
def test_lower_case_and_added_names_are_rejected(matcher, a, b):
    assert matcher.judge(a, b, 1.0, 0.0).reason == "name"


@pytest.mark.parametrize(("a", "b"), LEFT_TO_THE_VERIFIER)
def test_no_rule_objects_to_a_rewording(credulous, a, b):
    assert credulous.judge(a, b, 1.0, 1.0).reason == "verified"


@pytest.mark.parametrize(("a", "b"), SAME_WORDS)
def test_the_same_words_need_no_model(matcher, a, b):
    verdict = matcher.judge(a, b, 1.0, 1.0)
    assert (verdict.accepted, verdict.reason, verdict.verified) == (True, "same_words", False)


@pytest.mark.parametrize(("a", "b"), TYPOS)
def test_a_typo_needs_no_model(matcher, a, b):
    verdict = matcher.judge(a, b, 1.0, 0.99)
    assert (verdict.accepted, verdict.reason, verdict.verified) == (True, "typo", False)


@pytest.mark.parametrize(("a", "b"), NOT_TYPOS)
def test_another_word_is_no_typo(matcher, a, b):
    assert matcher.judge(a, b, 1.0, 0.0).reason not in ("typo", "same_words")


@pytest.mark.parametrize(
    ("asked", "stored"),
    [
        ("Where can I find my reciept?", "Where can I find my receipt?"),
        ("When does the semster start", "When does the semester start?"),
        ("how do i cancle my reservaton", "How do I cancel my reservation?"),
    ],
)
def test_a_typo_in_the_main_word_is_still_found(make_cache, asked, stored):
    cache = make_cache()
    cache.store(Request(stored, model="m", tenant="acme"), "The answer.")
    result = cache.lookup(Request(asked, model="m", tenant="acme"))
    assert (result.status, result.provenance.reason) == ("semantic", "typo")
