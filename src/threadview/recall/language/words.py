"""Word lists. They are folded like any text before a lookup, so accents and capitals do not matter."""

STOP = {
    "en": """
a about above after again against all also am an and another any anyone anything are aren as at be because
been before being below between both but by can cannot could couldn d did didn do does doesn doing don done
down during each either else even ever few for from further get gets getting got had hadn has hasn have haven
having he her here hers herself him himself his how i if in into is isn it its itself just let ll m many may
me might more most much must my myself no nor not now of off on once one ones only onto or other others our
ours ourselves out over own re really s same shall she should shouldn so some someone something such t than
that the their theirs them themselves then there these they this those through throughout to too under until
up upon us ve very was wasn we were weren what whats when where whether which while who whom whose why will
with within would wouldn you your yours yourself across along
ok okay yes yeah yep sure please thanks thank hi hello hey oh
""",
    "es": "el los las una unos que cual cuales quien cuando donde como del por para con es esta este "
    "fue mi mis tu su se lo y de la en un al",
    "fr": "le la les un une des de du et est que qui quel quelle quand ou mon ma mes ce cette je j "
    "ai il elle nous vous qu dans pour sur avec pas ne au en",
    "de": "der die das den dem ein eine einen und ist wer wie wo wann welche welcher mein meine meiner "
    "ich du sie wir nicht mit von zu im auf fur habe hast was",
    "pt": "o um uma os que qual quem quando onde meu minha nao em de da na eu voce",
    "it": "il la di che chi mio mia non ho cosa quando",
    "nl": "de het een ik wat wanneer waar mijn heb niet",
    "ru": "и в во не что он на я с со как а то все она так его но да ты к у же вы за бы по мне было "
    "от меня о из когда ли или был была для мы где кто это мой моя мою моей какой какая какие",
    "zh": "的 了 是 我 你 他 她 它 们 在 有 和 吗 呢 吧 啊 这 那 个 么 什 哪 谁 不 也 就 都 要 会 请 好 一 "
    "什么 我们 我的 你的 怎么 哪里 哪个 这个 那个 多少 时候 是什 好的 谢谢 一下",
    "ja": "何 私 です ます すか した まし でし ませ せん して てい いま ださ くだ さい",
}
"""Words that say nothing of a text's subject, by language. They also tell which language a question is in."""

ONLY_ENGLISH = """
the and you your that this with have it what are they from been would but how just about please which when
there could should were
"""
"""Stop words that few other languages have, so a text with one is taken for English."""

OTHER_LANGUAGES = "ar cs da el fi he hi id ja ko nb pl ro sv th tr uk vi zh-Hant"
"""Those whose dates are read too, when a question is not plainly in one of the above."""

TWO_TO_SIX = {
    "es": "dos tres cuatro cinco seis",
    "it": "due tre quattro cinque sei",
    "nl": "twee drie vier vijf zes",
    "pl": "dwa trzy cztery pięć sześć",
    "pt": "dois|duas três quatro cinco seis",
    "tr": "iki üç dört beş altı",
}
"""As in "two weeks ago", where dateparser lacks them."""

IRREGULAR = """
ate:eat eaten:eat became:become began:begin begun:begin broke:break broken:break brought:bring built:build
bought:buy caught:catch chose:choose chosen:choose came:come drew:draw drawn:draw drank:drink drove:drive
driven:drive fell:fall fallen:fall fed:feed felt:feel fought:fight found:find flew:fly flown:fly forgot:forget
forgotten:forget froze:freeze frozen:freeze gave:give given:give went:go gone:go goes:go grew:grow grown:grow
heard:hear hid:hide hidden:hide held:hold kept:keep knew:know known:know led:lead left:leave lent:lend
lost:lose made:make meant:mean met:meet paid:pay rode:ride ridden:ride ran:run said:say saw:see seen:see
sold:sell sent:send shot:shoot shown:show sang:sing sung:sing sat:sit slept:sleep spoke:speak spoken:speak
spent:spend stood:stand stole:steal stolen:steal swam:swim took:take taken:take taught:teach told:tell
thought:think threw:throw thrown:throw understood:understand woke:wake wore:wear worn:wear won:win wrote:write
written:write children:child people:person men:man women:woman feet:foot teeth:tooth mice:mouse wives:wife
knives:knife indices:index favourite:favorite colour:color
"""

ASKING = """
mention say tell talk discuss conversation chat message remind remember recall earlier previously ago
kind type sort thing summary summarize summarise list describe
"""
"""Words with which people ask about a conversation, whatever it was about."""

CUES = {
    "first person": "i my me we our yo mi mis je j mon ma mes ich mein meine wir eu meu minha mio mia "
    "ik mijn я мой меня мне мы 我 私 僕",
    "second person": "you your tu tus usted vous votre dein deine dich dir voce ты твой вы 你 您",
    "time": "yesterday today tomorrow tonight ago last next week weekend month year recently morning night "
    "monday tuesday wednesday thursday friday saturday sunday",
    "rule": "always never prefer prefers preferred preference must remember decided agreed",
    "taste": "love loved loves enjoy enjoyed hate hated dislike disliked favorite favourite fan prefer liked",
    "intention": "need needs plan planning must should",
    "fault": "fail failed failure error exception traceback fatal panic",
}
"""Words that hint at what a message is for: a fact about its speaker, an event, a standing rule, a fault."""

MENDING = "fix wrong broke broken red crash bug problem"
"""How people speak of what a log reports as a fault."""

POINTING = "it its that this those these they them their he him his she her then other one same"
"""Words that stand for something named earlier."""

ASSENT = """
go ahead proceed continue carry keep going great good sounds looks fine perfect cool nice right correct
confirm agree works awesome excellent wonderful alright lgtm bye goodbye cheers lot appreciate help understand
see next try 继续
"""
"""A turn made only of these answers the message before it."""

# Patterns, for lower-case text. Each has English first, and then other languages.

ASKS = (
    r"(?:^|[.!,:]\s+|\b(?:and|please|so) )"
    r"(?:wh(?:at|en|ere|ich|o|y)|how|did|does|(?:do|am|have|was) (?:i|we|you)"
    r"|remind|tell|list|summari[sz]e|recap|recall|describe|give me|suggest|recommend)\b"
    r"|\b(?:ask(?:s|ed|ing)|wonder(?:s|ing)?|to know) (?:wh(?:at|en|ere|ich|o|y|ether)|how|if)\b"
    r"|吗|什么|哪|谁|多少|[すた]か"
)
CONTINUES = r"\W*(?:and|but|also|(?:what|how) about|y|et|und|[аи])\b|那|它|他|她|这个|それ|その"
ABOUT_THE_ASSISTANT = (
    r"\b(?:(?:did|had|have) you|you(?:'ve)? (?:\w+ed|said|told|gave|wrote|made|found)"
    r"|dijiste|diste|(?:recomenda|sugeri)ste|hast du|tu m?'?as|as-tu|avez-vous|você (?:disse|\w+ou)|hai \w+to"
    r"|(?:ты|вы) (?:мне )?\w+л[аи]?)\b"
    r"|[你您](?:之前|上次|刚才|曾)?(?:说|提到|推荐[的过了]|建议[的过了]|告诉过)|あなたが"
)
ABOUT_THE_USER = (
    r"\b(?:my|(?<!how do )(?<!how can )i|(?<!tell )(?<!give )(?<!show )me"
    r"|mis?|dije|mon|mes|je|j'ai|ich|mein\w{0,2}|meu|minha|mi[oa]|mijn|я|мо[йяеиюё]\w{0,2}|меня)\b|我|私|僕"
)
LOOKS_BACK = (
    r"\b(?:(?:did|have|had|was|were) (?:i|we)|(?:i|we) (?:\w+ed|said|told|gave|chose)|remind me|you remember"
    r"|earlier|so far|our (?:conversation|chat|discussion|session)s?"
    r"|dije|dijimos|recuérdame|habe ich|haben wir|ai-je|(?:я|мы) \w+л[аи]?|напомни)\b"
    r"|说过|提到|之前|上次|记得"
)
WANTS_TIME = (
    r"\b(?:when|how long|(?:what|which) (?:date|day|time|month|year)|days|weeks|months"
    r"|cu[aá]ndo|quand|wann|quando|когда)\b|时候|哪一?天|いつ"
)
WANTS_FIGURE = (
    r"\b(?:how (?:many|much|long|old)|when|total|cu[aá]nt[oa]s?|combien|wie ?viele?|quant[oaie]s?|сколько)\b"
    r"|多少|いくら"
)
WANTS_ADVICE = r"\b(?:recommend\w*|suggest\w*|should i|recom[ie]\w+|empf\w+|посовет\w+)\b|推荐|おすすめ"
WANTS_TASTES = rf"\b(?:likes?|enjoys?|prefer\w*|favou?rites?|hobb(?:y|ies)|interest(?:s|ed))\b|{WANTS_ADVICE}"
WANTS_PLANS = r"\b(?:to-?dos?|tasks?|chores?|errands?|plans|(?:need|have|left) to do)\b"
