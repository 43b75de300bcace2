"""The words by which an app asks for a login, or says that a page is denied or missing."""

import re


def _anywhere(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])({'|'.join(patterns)})(?![a-z])", re.I)


def _whole_heading(codes: str, *patterns: str) -> re.Pattern[str]:
    """A title may go on with the site's name."""
    code = rf"((error|http) )?({codes})"
    words = rf"((oops|sorry|error)\W+)?({code}\W*)?({'|'.join(patterns)})"
    return re.compile(rf"^{words}(?=\W*({code})?\W*$|\s[-–—|·]\s)", re.I | re.M)


LOGIN_WORDS = _anywhere(
    "(log|sign)[-_ ]?(in|on)|sessions?/new|oauth2?|authorize|sso|saml",
    "anmelden|einloggen|inloggen|connexion|se[-_ ]connecter|iniciar[-_ ]sesi[oó]n|accedi",
)
# A single-page app answers 200 to everything, and says the rest in its heading.
SAYS_DENIED = _whole_heading(
    "40[13]",
    "forbidden|(access|permission) denied|(not |un)authori[sz]ed",
    "zugriff verweigert|kein zugriff|acc[eè]s (refusé|interdit)|acceso denegado|acesso negado|accesso negato",
    "toegang geweigerd|доступ запрещ[её]н|アクセスが拒否されました|拒绝访问",
)
SAYS_MISSING = re.compile(
    r"^404\W*$|"
    + _whole_heading(
        "404",
        "(page )?not found|(this )?page (could not be found|does not exist|doesn.t exist)",
        "(seite )?nicht gefunden|page (introuvable|non trouvée)|p[aá]gina (no|não) encontrada|pagina non trovata",
        "pagina niet gevonden|страница не найдена|ページが見つかりません|页面未找到|页面不存在",
    ).pattern,
    re.I | re.M,
)
