"""The words by which a link or an address shows that following it does something, though it is only a GET."""

import re

LOGOUT_WORDS = re.compile(
    r"(?<![a-z])((log|sign)[-_ ]?(me[-_ ]?)?(out|off)|end[-_]?session"
    r"|abmelden|ausloggen|uitloggen|d[eé]connexion|d[eé]connecter|cerrar[-_ ]sesi[oó]n)",
    re.I,
)
_VERBS = (
    "delete|destroy|remove|purge|clear|cancel|revoke|unsubscribe|deactivate|disable|toggle|approve|reject|impersonate"
    "|l(?:ö|oe|%C3%B6)schen|entfernen|stornieren|supprimer|annuler|eliminar|borrar|cancelar|excluir|elimina|verwijderen"
)
WRITE_WORDS = re.compile(rf"(?<![a-z])({_VERBS})(?![a-z])|/reset\b", re.IGNORECASE)


def names_an_action(text: str) -> bool:
    return bool(LOGOUT_WORDS.search(text) or WRITE_WORDS.search(text))
