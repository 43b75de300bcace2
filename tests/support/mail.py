from email.message import EmailMessage


def message(text, subtype="plain", to="ann@example.com", subject="Welcome"):
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "club@example.com", to, subject
    mail.set_content(text, subtype=subtype)
    return mail
