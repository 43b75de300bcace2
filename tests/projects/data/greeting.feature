Feature: Greeting
  Scenario Outline: Greets
    When I give the name <who>
    Then I am greeted as <who>

    Examples:
      | who   |
      | Ada   |
      | Grace |
